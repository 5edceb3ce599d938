"""One step of the Rao-Blackwellised particle filter, for the model of Bestley et al. 2016.

    move[t] = γ[b] · R(θ[b]) · move[t−1] + N(0, Σ[b])        x[t+1] = x[t] + move[t]
    a fix at fraction j of the step = x[t+1] − (1 − j) · move[t] + error

Given the states b and each fix's error variance this is linear and Gaussian. So a particle draws those, and carries a
Kalman belief about (x[t+1], move[t]) and a trail of earlier positions.
"""

import math
from typing import NamedTuple

import numpy as np

from ethostream.models import draws, kalman
from ethostream.models.compiled import Array, Record, lean_kernel
from ethostream.models.fix_error import COMPONENTS, VARIANCE_RATIOS, axis_direction, component_densities
from ethostream.models.states import trail
from ethostream.models.states.motion import MOTION, switch_chances
from ethostream.models.states.parameters import DIRECTED, INACTIVE, RESIDENT, TrackerSettings

PARTICLE = np.dtype([("belief", kalman.BELIEF), ("weight", "f8"), ("states", "i8")])
"""One particle. `states` holds its latest states, at two bits a step and with the newest lowest."""


class ParticleCloud(NamedTuple):
    """One animal's particles, each with its trail of earlier positions."""

    particles: Array
    trails: Array


class GuidingFix(NamedTuple):
    """The last fix of a step, in the particles' frame, which guides the proposal of states. All zeros means none."""

    east: float
    north: float
    fraction: float
    error_variance: float


class ParticleBuffers(NamedTuple):
    """Scratch arrays: the cloud in hand, one for resampling, error mixtures, a step's motion, and the generator."""

    cloud: ParticleCloud
    spare: ParticleCloud
    components: Array
    motion: Array
    generator: Array


def new_cloud(particles: int, lag_steps: int) -> ParticleCloud:
    return ParticleCloud(np.zeros(particles, PARTICLE), np.zeros((particles, 2 * lag_steps, trail.WIDTH), np.float32))


def workspace(particles: int, lag_steps: int) -> ParticleBuffers:
    """Allocate the scratch arrays for a cloud of this size."""
    cloud, spare = (new_cloud(particles, lag_steps) for _ in range(2))
    return ParticleBuffers(cloud, spare, np.zeros(COMPONENTS), np.zeros(1, MOTION), np.zeros(1, np.uint64))


@lean_kernel
def initialise(cloud: ParticleCloud, vague_variance: float, motion: Record) -> None:
    """Start a track at the frame's origin, from all states alike."""
    cloud.trails.fill(0)
    for index in range(len(cloud.particles)):
        particle, state = cloud.particles[index], index % 3
        persistence_squared = motion["turn_cos"][state] ** 2 + motion["turn_sin"][state] ** 2
        move_variance = motion["process_variance"][state] / (1 - persistence_squared)
        kalman.reset(particle["belief"], kalman.POSITION, 0.0, 0.0, vague_variance)
        kalman.reset(particle["belief"], kalman.VELOCITY, 0.0, 0.0, move_variance)
        particle["weight"], particle["states"] = 1.0 / len(cloud.particles), state


@lean_kernel
def remember(cloud: ParticleCloud, step: int) -> None:
    """Keep the start of this step, the newest, in the trails."""
    particles, trails = cloud
    for index in range(len(particles)):
        trail.remember(trails, index, step % (trails.shape[1] // 2), particles[index]["belief"])


@lean_kernel
def propagate(
    cloud: ParticleCloud, ancillary: float, guide: GuidingFix, motion: Record, formulation: int, generator: Array
) -> None:
    """Draw each particle's next state, and move it on by one step.

    The proposal looks at the guiding fix, so that a few particles still catch a rare switch.

    The weights take that look back out, and sum to 1 again once a fix has been observed.
    """
    particles, trails = cloud
    for index in range(len(particles)):
        particle = particles[index]
        previous = particle["states"] & 3
        chances = switch_chances(
            formulation, motion["directed_chance"][previous], motion["inactive_chance"][previous], ancillary
        )
        fits = (
            _guide_likelihood(guide, particle["belief"], motion, DIRECTED),
            _guide_likelihood(guide, particle["belief"], motion, RESIDENT),
            _guide_likelihood(guide, particle["belief"], motion, INACTIVE),
        )
        directed = chances[DIRECTED] * fits[DIRECTED]
        active = directed + chances[RESIDENT] * fits[RESIDENT]
        total = active + chances[INACTIVE] * fits[INACTIVE]
        draw = total * draws.uniform(generator)
        state = DIRECTED if draw < directed else RESIDENT if draw < active else INACTIVE
        particle["weight"] *= total / fits[state]
        particle["states"] = particle["states"] << 2 | state
        kalman.rotate(particle["belief"], kalman.VELOCITY, motion["turn_cos"][state], motion["turn_sin"][state])
        trail.rotate(trails, index, kalman.VELOCITY, motion["turn_cos"][state], motion["turn_sin"][state])
        kalman.add_noise(particle["belief"], 0.0, 0.0, motion["process_variance"][state])
        kalman.advance_position(particle["belief"], 1.0)
        trail.advance_position(trails, index)


@lean_kernel
def _guide_likelihood(guide: GuidingFix, belief: Record, motion: Record, state: int) -> float:
    """Approximate the guiding fix's likelihood in this state, with heavy tails."""
    if not guide.error_variance:
        return 1.0
    mean, cov = belief["mean"], belief["cov"]
    cos, sin = guide.fraction * motion["turn_cos"][state], guide.fraction * motion["turn_sin"][state]
    east = guide.east - mean[0] - cos * mean[2] + sin * mean[3]
    north = guide.north - mean[1] - sin * mean[2] - cos * mean[3]
    variance = (cov[0, 0] + cov[1, 1] + (cos**2 + sin**2) * (cov[2, 2] + cov[3, 3])) / 2
    variance += guide.fraction**2 * motion["process_variance"][state] + guide.error_variance
    return float(1 / (variance * (1 + (east**2 + north**2) / (4 * variance)) ** 2))


@lean_kernel
def update(
    cloud: ParticleCloud,
    fix: Record,
    placed: tuple[float, float, float],
    fraction: float,
    error_precision: float,
    settings: TrackerSettings,
    work: ParticleBuffers,
) -> float:
    """Update and reweight the particles on a fix, resample if need be, and return the fix's log-likelihood.

    `placed` is its east, its north and its error's bearing, in their frame.
    """
    (particles, trails), components, generator = cloud, work.components, work.generator
    log_likelihood = 0.0
    for axis in range(2):
        east, north = axis_direction(math.sin(placed[2]), math.cos(placed[2]), axis)
        observation_row = (east, north, (fraction - 1) * east, (fraction - 1) * north)
        value = east * placed[0] + north * placed[1]
        scale_squared = (float(fix["error_scale_m"][axis]) ** 2 + settings.detour_variance) / error_precision
        weights = settings.mixtures[fix["error_kind"], axis]
        total_weight = 0.0
        for index in range(len(particles)):
            particle = particles[index]
            expected, variance = kalman.predict_observation(particle["belief"], observation_row)
            density = component_densities(value - expected, variance, scale_squared, weights, components)
            # The variance is drawn, not averaged: a variational reweighting would bias the states.
            component, rest = 0, draws.uniform(generator) * density - components[0]
            while rest > 0 and component < COMPONENTS - 1:
                component += 1
                rest -= components[component]
            error_variance = scale_squared * VARIANCE_RATIOS[component]
            trail.update(
                trails, index, particle["belief"], observation_row, value - expected, variance + error_variance
            )
            kalman.update(particle["belief"], observation_row, value, error_variance)
            particle["weight"] *= density
            total_weight += particle["weight"]
        log_likelihood += math.log(total_weight)
        for particle in particles:
            particle["weight"] /= total_weight
    _resample_if_degenerate(cloud, work)
    return log_likelihood


@lean_kernel
def _resample_if_degenerate(cloud: ParticleCloud, work: ParticleBuffers) -> None:
    """Resample systematically once the effective sample size has halved."""
    (particles, trails), (spare, spare_trails) = cloud, work.spare
    count, squares = len(particles), 0.0
    for particle in particles:
        squares += particle["weight"] ** 2
    if squares * count <= 2:
        return
    source, rest = 0, particles[0]["weight"] * count - draws.uniform(work.generator)
    for index in range(count):
        while rest < 0 and source < count - 1:
            source += 1
            rest += particles[source]["weight"] * count
        spare[index] = particles[source]
        trail.copy(spare_trails, index, trails, source)
        rest -= 1.0
    for index in range(count):
        particles[index] = spare[index]
        trail.copy(trails, index, spare_trails, index)
        particles[index]["weight"] = 1.0 / count


@lean_kernel
def move_origin(cloud: ParticleCloud, east: float, north: float, convergence: float) -> None:
    """Express the particles and their trails' covariances in the frame of a nearby point."""
    particles, trails = cloud
    cos, sin = math.cos(convergence), -math.sin(convergence)
    for index in range(len(particles)):
        kalman.move_origin(particles[index]["belief"], east, north, convergence)
        trail.rotate(trails, index, kalman.POSITION, cos, sin)
        trail.rotate(trails, index, kalman.VELOCITY, cos, sin)


@lean_kernel
def step_start(cloud: ParticleCloud) -> tuple[float, float]:
    """Return the mean position at the start of the newest step."""
    east = north = 0.0
    for particle in cloud.particles:
        mean = particle["belief"]["mean"]
        east += particle["weight"] * (mean[0] - mean[2])
        north += particle["weight"] * (mean[1] - mean[3])
    return east, north


@lean_kernel
def earlier_start(cloud: ParticleCloud, step: int) -> tuple[float, float]:
    """Return the mean position at the start of a step in the trails, in that step's frame."""
    particles, trails = cloud
    east, north, row = 0.0, 0.0, 2 * (step % (trails.shape[1] // 2))
    for index in range(len(particles)):
        east += particles[index]["weight"] * trails[index, row, trail.MEAN]
        north += particles[index]["weight"] * trails[index, row + 1, trail.MEAN]
    return east, north


@lean_kernel
def read_states(particles: Array, steps_ago: int, chances: Array, variances: Array) -> None:
    """Write each state's probability, and what the step adds to the variance of the count of steps in that state.

    That is its own variance, and twice its covariance with the steps since.
    """
    for state in range(3):
        chance = later = both = 0.0
        for particle in particles:
            since = 0
            for step in range(steps_ago):
                since += (particle["states"] >> 2 * step & 3) == state
            weight_if_so = particle["weight"] * ((particle["states"] >> 2 * steps_ago & 3) == state)
            chance += weight_if_so
            later += particle["weight"] * since
            both += weight_if_so * since
        chances[state], variances[state] = chance, chance * (1 - chance) + 2 * (both - chance * later)
