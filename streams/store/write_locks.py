"""Which transactions may write at the same time, where the database allows several."""

from enum import Enum, auto


class WriteLock(Enum):
    EXCLUSIVE = auto()
    """No other writer runs. Whatever changes a population's plan or marks its animals dirty needs this."""
    BESIDE_LANES = auto()
    """For what writes no row of a lane's. These take turns, so the ids that they give out rise in commit order."""
    LANE = auto()
    """Lanes run together: each writes only its own stage's rows, for its own animals."""
