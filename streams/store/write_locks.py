"""Which transactions may write at the same time, where the database allows several."""

from enum import Enum, auto


class WriteLock(Enum):
    """What a writing transaction keeps out while it runs."""

    EXCLUSIVE = auto()
    """No other writer runs. Whatever changes a population's plan or marks its animals dirty needs this."""
    BESIDE_LANES = auto()
    """For what writes no row of a lane's. These run one at a time, so their ids rise in commit order."""
    LANE = auto()
    """Lanes run together: each writes only its own stage's rows, for its own animals."""
