"""A kernel density on a grid, and the areas and outlines of its densest parts."""

import math

import numpy as np
import shapely
from contourpy import contour_generator

from ethostream.models.compiled import Array

CELLS_A_BANDWIDTH, MOST_CELLS_A_SIDE, MARGIN_BANDWIDTHS = 4, 400, 4
OUTLINE_WITHIN_CELLS = 0.1


class Density:
    """The density of weighted points under a Gaussian kernel. The grid is skewed so that the kernel is round."""

    def __init__(self, metres: Array, weights: Array, kernel_covariance: Array) -> None:
        from scipy.ndimage import gaussian_filter  # Slow to import.

        root = np.linalg.cholesky(kernel_covariance)
        points = metres @ np.linalg.inv(root).T
        low = points.min(axis=0) - MARGIN_BANDWIDTHS
        extent = points.max(axis=0) + MARGIN_BANDWIDTHS - low
        cell = max(1 / CELLS_A_BANDWIDTH, extent.max() / MOST_CELLS_A_SIDE)
        columns, rows = (extent / cell).astype(int) + 2
        column, row = np.rint((points - low) / cell).astype(int).T
        binned = np.bincount(row * columns + column, weights, rows * columns).reshape(rows, columns)
        # The border stays empty, so that every outline closes.
        self.masses = np.pad(gaussian_filter(binned, 1 / cell, mode="constant"), 1)
        self.contours = contour_generator(z=self.masses)
        self.corner, self.axes = root @ (low - cell), cell * root.T
        self.cell_m2 = float(cell**2 * root[0, 0] * root[1, 1])
        self.densest_first = np.sort(self.masses[self.masses > 0])[::-1]

    def area_m2(self, level: float) -> float:
        """Return the least area that holds this share of the weight."""
        held = np.concatenate([[0.0], self.densest_first.cumsum()])
        return self.cell_m2 * float(np.interp(level, held, np.arange(len(held))))

    def rings(self, area_m2: float) -> list[Array]:
        """Return the closed rings, in metres, around the densest part of this area. A ring within another is a hole."""
        last = min(math.floor(area_m2 / self.cell_m2), len(self.densest_first) - 1)
        lines = self.contours.lines(self.densest_first[last])
        simple = (shapely.simplify(shapely.linestrings(line), OUTLINE_WITHIN_CELLS) for line in lines if len(line) > 3)
        return [self.corner + shapely.get_coordinates(line) @ self.axes for line in simple]
