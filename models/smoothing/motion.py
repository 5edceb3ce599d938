"""The integrated Ornstein-Uhlenbeck process (Johnson et al. 2008), exact for a step of any length.

With speed scale σ, memory τ and u = 1 − exp(−Δ/τ), along each axis:

    position += τ u velocity      var(position) = σ² τ² (2 Δ/τ − 2u − u²)
    velocity ×= 1 − u             var(velocity) = σ² u (2 − u)        their covariance = σ² τ u²
"""

import math

from ethostream.models import kalman
from ethostream.models.compiled import Record, lean_kernel

Step = tuple[float, float, float, float, float, float]
"""The terms of one step: reach (τ u), decay (1 − u), the three of the noise, and the variance of a new velocity."""


@lean_kernel
def step(seconds: float, speed_m_s: float, memory_s: float) -> Step:
    """Return the transition and the process noise for a step of this length."""
    ratio = seconds / memory_s
    lost = -math.expm1(-ratio)
    # The closed form cancels to nothing for short steps.
    spread = ratio**3 * (2 / 3 - ratio / 2 + 7 * ratio**2 / 30) if ratio < 1e-3 else 2 * (ratio - lost) - lost**2
    variance = speed_m_s**2
    return (
        memory_s * lost,
        1.0 - lost,
        variance * memory_s**2 * spread,
        variance * memory_s * lost**2,
        variance * lost * (2 - lost),
        variance,
    )


@lean_kernel
def travel_variance(move: Step) -> float:
    """Return the variance of the step's displacement along one axis, from a velocity that is not known."""
    return move[2] + move[0] ** 2 * move[5]


@lean_kernel
def predict(belief: Record, move: Step, new_gait: bool) -> None:
    """Move the belief on by one step.

    A new gait draws a new velocity, so that a bird which has landed does not glide.
    """
    reach, decay, position, shared, velocity, stationary = move
    if new_gait:
        kalman.reset(belief, kalman.VELOCITY, 0.0, 0.0, stationary)
    kalman.advance_position(belief, reach)
    kalman.rotate(belief, kalman.VELOCITY, decay, 0.0)
    kalman.add_noise(belief, position, shared, velocity)
