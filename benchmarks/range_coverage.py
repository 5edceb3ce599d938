"""How often the 95% intervals of home ranges hold the true areas of simulated animals with Gaussian ranges.

Run with `python -m benchmarks.range_coverage`.
"""

import time

import numpy as np

from ethostream.models.ranges.home_range import LEVELS, NoRangeError, home_range
from tests.support.residents import DAY_S, HOUR_S, as_positions, residents, true_area_m2

ANIMALS = 400
EVEN = np.arange(600) * 3 * HOUR_S
UNEVEN = (
    np.concatenate([np.arange(0, 20 * 24), np.arange(20 * 24, 60 * 24, 8), np.arange(75 * 24, 120 * 24, 8)]) * HOUR_S
)
CASES = {
    "200 independent fixes": (np.arange(200) * DAY_S, 0, 0),
    "100 crossings": (EVEN, 0.75 * DAY_S, 0),
    "35 crossings, with a change of rate and a gap": (UNEVEN, 3 * DAY_S, HOUR_S),
    **{f"{count} crossings": (EVEN, 75 * DAY_S / count, HOUR_S) for count in (25, 15, 10, 5)},
    "a random walk": (EVEN, 5000 * DAY_S, HOUR_S),
}


def main() -> None:
    for name, (seconds, *time_scales) in CASES.items():
        held, ratios, started = [], [], time.process_time()
        for metres in residents(ANIMALS, seconds, *time_scales, seed=21):
            try:
                contours = home_range(as_positions(metres, seconds)).contours
            except NoRangeError:
                continue
            held.append([each.low95_m2 < true_area_m2(each.level) < each.high95_m2 for each in contours])
            ratios.append(contours[-1].area_m2 / true_area_m2(LEVELS[-1]))
        core, whole = np.mean(held, axis=0)
        print(
            f"{name}: {len(held) / ANIMALS:.0%} get a range; held at 0.5 {core:.1%}, at 0.95 {whole:.1%}; median area "
            f"{np.median(ratios):.2f} of the truth; {1000 * (time.process_time() - started) / ANIMALS:.0f} ms an animal"
        )


if __name__ == "__main__":
    main()
