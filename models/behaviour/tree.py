"""Classification trees (Breiman et al. 1984), grown best split first by Gini impurity."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from ethostream.models.behaviour.parameters import BEHAVIOURS
from ethostream.models.compiled import Array

LEAST_IN_A_LEAF = 5
MOST_LEAVES, SIZING_FOLDS = 16, 10
EQUAL = np.ones(len(BEHAVIOURS))


@dataclass
class Tree:
    """A node of a classification tree, with all that lies below it."""

    counts: Array
    """The count of each behaviour among the examples that reach this node."""
    column: int = -1
    threshold: float = np.nan
    branches: tuple["Tree", ...] = ()
    """The subtrees for values below the threshold, and for all others, missing ones included. Empty in a leaf."""

    @property
    def majority(self) -> int:
        return int(self.counts.argmax())

    def guess(self, values: Array) -> Array:
        """Predict the behaviour for each row of `values`."""
        guesses = np.full(len(values), self.majority)
        if self.branches:
            below = values[:, self.column] < self.threshold
            guesses[below], guesses[~below] = (
                self.branches[0].guess(values[below]),
                self.branches[1].guess(values[~below]),
            )
        return guesses

    def simplified(self) -> "Tree":
        """Return the tree without the splits that change no prediction."""
        branches = tuple(branch.simplified() for branch in self.branches)
        if all(not branch.branches and branch.majority == self.majority for branch in branches):
            return Tree(self.counts)
        return Tree(self.counts, self.column, self.threshold, branches)


def growth(values: Array, behaviours: Array, leaves: int, weights: Array = EQUAL) -> Iterator[Tree]:
    """Yield the tree with one leaf, with two, and so on. The last repeats once no split helps.

    The behaviours' `weights` count in the choice of splits, but not in what the leaves predict.
    """

    def new_leaf(rows: Array) -> tuple[tuple[float, int, float], Tree, Array]:
        leaf = Tree(np.bincount(behaviours[rows], minlength=len(BEHAVIOURS)))
        return best_split(values[rows], behaviours[rows], weights), leaf, rows

    tips = [new_leaf(np.arange(len(values)))]
    root = tips[0][1]
    for _ in range(leaves):
        yield deepcopy(root)
        best = max(range(len(tips)), key=lambda tip: tips[tip][0][0])
        if tips[best][0][0] > 0:
            (_, column, threshold), leaf, rows = tips.pop(best)
            below = values[rows, column] < threshold
            tips += [new_leaf(rows[below]), new_leaf(rows[~below])]
            leaf.column, leaf.threshold, leaf.branches = column, threshold, (tips[-2][1], tips[-1][1])


def best_split(values: Array, behaviours: Array, weights: Array = EQUAL) -> tuple[float, int, float]:
    """Find the best split, as the fall in summed impurity, the column and the threshold."""
    best, count = (0.0, -1, np.nan), len(values)
    if count < 2 * LEAST_IN_A_LEAF:
        return best
    sizes = np.arange(1, count)
    for column in range(values.shape[1]):
        order = np.argsort(values[:, column], kind="stable")
        ranked, tally = values[order, column], np.diag(weights)[behaviours[order]].cumsum(axis=0)
        below, total = tally[:-1], tally[-1]
        purity = _purity(below) + _purity(total - below)
        possible = (ranked[:-1] < ranked[1:]) & (np.minimum(sizes, count - sizes) >= LEAST_IN_A_LEAF)
        gains = np.where(possible, purity - _purity(total), 0)
        cut = int(gains.argmax())
        if gains[cut] > best[0] + 1e-9:
            best = float(gains[cut]), column, _roundest_between(float(ranked[cut]), float(ranked[cut + 1]))
    return best


def _purity(tallies: Array) -> Array:
    purity: Array = (tallies**2).sum(axis=-1) / tallies.sum(axis=-1)
    return purity


def sized_by_cross_validation(values: Array, behaviours: Array) -> Tree:
    """Grow the smallest tree whose cross-validated accuracy is within a standard error of the best."""
    folds, right = np.random.default_rng(0).permutation(len(values)) % SIZING_FOLDS, np.zeros(MOST_LEAVES)
    for held in (folds == fold for fold in range(SIZING_FOLDS)):
        trees = growth(values[~held], behaviours[~held], MOST_LEAVES)
        right += [np.sum(tree.guess(values[held]) == behaviours[held]) for tree in trees]
    error = np.sqrt(right.max() * (1 - right.max() / max(len(values), 1)))
    return list(growth(values, behaviours, 1 + int(np.argmax(right >= right.max() - error))))[-1]


def _roundest_between(low: float, high: float) -> float:
    candidates = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return next((candidate for candidate in candidates if low < candidate <= high), high)
