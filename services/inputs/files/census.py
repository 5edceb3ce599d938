"""Counts the records in a spool by animal, and takes a sample of them that fits in memory."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.spool import Spool
from ethostream.streams.core.records import FIXES, LABELS, MOTION, RECORD_STREAMS, RecordStream, usable_fixes
from ethostream.streams.core.rows import Rows, join, take

LARGEST_SAMPLE = 1_000_000


@dataclass
class Census:
    """The counts of the records in a spool."""

    animals: dict[str, Counter[int]] = field(default_factory=dict)
    """For each kind of record, how many each animal has. Fixes count only if they are usable."""
    argos_fixes: int = 0
    undeployed_fixes: int = 0

    @property
    def fixes(self) -> int:
        return self.animals[FIXES.name].total()

    def require_tracks(self) -> None:
        """Refuse input that gives no stage anything to follow."""
        if not self.fixes and not self.animals[MOTION.name]:
            where = " within a deployment" if self.undeployed_fixes else "; `ethostream inspect` says why"
            raise InputError(f"none of the files holds a fix with a position{where}")


def take_census(spool: Spool) -> Census:
    """Count a sorted spool's records, each once."""
    census = Census()
    for name, stream in RECORD_STREAMS.items():
        counts = census.animals[name] = Counter()
        for piece in spool.pieces(stream):
            rows = _counted(stream, piece)
            animals, own = np.unique(rows["animal"], return_counts=True)
            counts.update(dict(zip(animals.tolist(), own.tolist(), strict=True)))
            if stream is FIXES:
                census.argos_fixes += int((~np.isin(rows["argos_class"], [b"", b"G"])).sum())
                census.undeployed_fixes += int(piece["undeployed"].sum())
    return census


def _counted(stream: RecordStream, records: Rows) -> Rows:
    if stream is FIXES:
        return usable_fixes(records)
    return take(records, ~records["undeployed"]) if stream is MOTION else records


def sample_of(spool: Spool, census: Census) -> dict[str, Rows]:
    """Return all the records but motion reports if they are few, else those of some animals, the labelled ones first.

    Keys are hashes of names, so their order is as good as a random one. Only a track that is too long by itself is cut.
    """
    tracks, room, chosen = census.animals[FIXES.name], LARGEST_SAMPLE, []
    for animal in sorted(tracks, key=lambda animal: (animal not in census.animals[LABELS.name], animal)):
        if tracks[animal] <= room or room == LARGEST_SAMPLE:
            chosen.append(animal)
            room -= tracks[animal]

    sample = {}
    for name, stream in ((name, stream) for name, stream in RECORD_STREAMS.items() if stream is not MOTION):
        parts, room = [stream.blank()], LARGEST_SAMPLE
        for piece in spool.pieces(stream):
            if spool.counts[FIXES.name] > LARGEST_SAMPLE and not (stream is LABELS and census.animals[MOTION.name]):
                piece = usable_fixes(piece) if stream is FIXES else piece
                piece = take(piece, np.isin(piece["animal"], chosen))
            parts.append(piece[:room].copy())
            room -= len(parts[-1])
        sample[name] = join(parts)
    return sample
