"""Time budgets: the share of observed time in each category, with two 95% intervals.

Rows are first summed into tallies, each of one animal. Tallies are then pooled into budgets.

The interval for *these animals* has two parts. One is independent between animals, and counts the dependence between
steps: the posterior variance where the rows bring it, else the spread between blocks of rows (batch means). The other
is the doubt about the model's parameters, which moves all steps together and so does not shrink.

The interval *between animals* treats them as a sample of more like them.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ethostream.models.compiled import Array

NORMAL_975 = 1.959964


class Posterior(NamedTuple):
    """The tracker's posterior uncertainty, for each row and category."""

    variances: Array
    """The row's own variance and twice its covariance with later rows."""
    doubts: Array
    """The standard deviation that the uncertainty of the parameters gives the row's log-odds."""


class Tallies(NamedTuple):
    """Sums over rows of one animal each: the time observed, the time spent in each category, and its uncertainty.

    They are in the unit of the durations, and its square for `variance`.
    """

    observed: Array
    spent: Array
    variance: Array
    doubt: Array
    freedom: Array
    """The variance's degrees of freedom; infinite where it is the posterior's."""


class Budgets(NamedTuple):
    """The share of time and its two intervals, for each pool and category.

    They are NaN where nothing was observed, and between fewer than two animals.
    """

    share: Array
    low95: Array
    high95: Array
    low95_between: Array
    high95_between: Array


def tally(owners: Array, count: int, durations: Array, chances: Array, posterior: Posterior | None = None) -> Tallies:
    """Sum rows into tallies.

    `owners` says which of `count` tallies each row belongs to. It is sorted, and each one's rows are by time.
    """
    weights = durations[:, None].astype(float)
    observed, spent = sums(owners, count, weights)[:, 0], sums(owners, count, weights * chances)
    if posterior:
        variance = np.maximum(sums(owners, count, weights**2 * posterior.variances), 0)
        doubt = sums(owners, count, weights * posterior.doubts * chances * (1 - chances))
        return Tallies(observed, spent, variance, doubt, np.full(count, np.inf))

    rows = np.bincount(owners, minlength=count)
    blocks = np.sqrt(rows).astype(int)
    rank = np.arange(len(owners)) - (np.cumsum(rows) - rows)[owners]
    block = (np.cumsum(blocks) - blocks)[owners] + rank * blocks[owners] // rows[owners]
    deviations = sums(block, blocks.sum(), weights * (chances - spent[owners] / observed[owners, None]))
    squares = sums(np.repeat(np.arange(count), blocks), count, deviations**2)
    largest = observed[:, None] ** 2 / 4
    variance = np.where(blocks[:, None] > 1, squares * (blocks / np.maximum(blocks - 1, 1))[:, None], largest)
    return Tallies(observed, spent, variance, np.zeros_like(spent), np.maximum(blocks - 1, 0))


def pool(pools: Array, count: int, tallies: Tallies) -> Budgets:
    """Pool tallies into budgets.

    `pools` says which of `count` budgets each tally belongs to. A longer track weighs more.
    """
    observed = sums(pools, count, tallies.observed[:, None])
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.clip(sums(pools, count, tallies.spent) / observed, 0, 1)
        doubt = (sums(pools, count, tallies.doubt) / observed) ** 2
        variance = sums(pools, count, tallies.variance) / observed**2 + doubt
        freedom = sums(pools, count, tallies.freedom[:, None])
        low, high = _wilson(share, variance, freedom)
        half = NORMAL_975 * np.sqrt(variance)
        low = np.where(np.isinf(freedom), np.maximum(share - half, 0), low)
        high = np.where(np.isinf(freedom), np.minimum(share + half, 1), high)

        # A heavy animal pulls the pooled share towards its own, which hides part of its deviation.
        weights = np.nan_to_num(tallies.observed[:, None] / observed[pools])
        deviations = tallies.spent / observed[pools] - weights * share[pools]
        between = sums(pools, count, deviations**2 / (1 - weights)) + doubt
        wide_low, wide_high = _wilson(share, between, np.maximum(1 / sums(pools, count, weights**2) - 1, 1))
    several = sums(pools, count, weights > 0) > 1
    never = (between == 0) & (variance == 0)
    wide_low, wide_high = np.where(never, share, wide_low), np.where(never, share, wide_high)
    wide = np.where(several, [np.minimum(low, wide_low), np.maximum(high, wide_high)], np.nan)
    return Budgets(share, low, high, *wide)


def sums(owners: Array, count: int, values: Array) -> Array:
    """Sum the rows of `values` into `count` groups, where `owners` gives each row's group."""
    return np.column_stack([np.bincount(owners, column, count) for column in values.T]).astype(float)


def _wilson(share: Array, variance: Array, freedom: Array) -> tuple[Array, Array]:
    """Return Wilson's interval, which stays within 0 and 1, for the number of independent draws that vary as much."""
    spread = share * (1 - share)
    draws = np.where((variance > 0) & (spread > 1e-12), spread / variance, freedom + 1)
    pull = stdtrit(np.clip(freedom, 1, 1e6), 0.975) ** 2 / draws
    middle, half = share + pull / 2, np.sqrt(pull * spread + pull**2 / 4)
    low, high = np.clip((middle - half) / (1 + pull), 0, share), np.clip((middle + half) / (1 + pull), share, 1)
    unknown = (freedom < 1) & ~np.isnan(share)
    return np.where(unknown, 0.0, low), np.where(unknown, 1.0, high)
