"""The median of a few values, for kernels."""

from ethostream.models.compiled import Array, lean_kernel


@lean_kernel
def median(values: Array) -> float:
    """Return the median, sorting `values` in place.

    For so few values an insertion sort, which allocates nothing, is the fastest.
    """
    for index in range(1, len(values)):
        value, slot = values[index], index
        while slot and values[slot - 1] > value:
            values[slot] = values[slot - 1]
            slot -= 1
        values[slot] = value
    middle: float = (values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2
    return middle
