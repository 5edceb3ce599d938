"""Groups stays by place alone. Unlike a cluster, a site cannot creep along a coast, and one animal can make one."""

import numpy as np
from rtree import index as rtree

from ethostream.models.compiled import Array
from ethostream.models.geodesy import to_vectors
from ethostream.models.patterns.clusters import chord_of


def sites_of(spots: Array, radius_m: float) -> Array:
    """Return each spot's site, counted from 0 for the one in which most time was spent.

    The longest stay that has no site founds one. Its middle is the mean of the free stays within the radius of that
    stay, and it takes all free stays within the radius of its middle.
    """
    sites = np.full(len(spots), -1)
    if not len(spots):
        return sites
    vectors, reach = to_vectors(spots["lon"].copy(), spots["lat"].copy()), chord_of(radius_m)
    lengths = spots["end"] - spots["time"]
    tree = rtree.Index((np.arange(len(spots)), vectors, vectors), properties=rtree.Property(dimension=3))

    def free_around(middle: Array) -> Array:
        boxed = np.sort(tree.intersection_v([middle - reach], [middle + reach])[0])  # type: ignore[no-untyped-call]
        free: Array = boxed[(sites[boxed] < 0) & (np.linalg.norm(vectors[boxed] - middle, axis=1) <= reach)]
        return free

    founded = 0
    for founder in np.argsort(-lengths, kind="stable").tolist():
        if sites[founder] < 0:
            near = free_around(vectors[founder])
            if len(near) > 1:
                sites[free_around(vectors[near].mean(axis=0))] = founded
            sites[founder] = founded
            founded += 1
    numbers: Array = np.argsort(np.argsort(-np.bincount(sites, lengths), kind="stable"))[sites]
    return numbers
