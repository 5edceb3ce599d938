"""The profile that `run` takes when it is given none."""

from collections.abc import Iterable

import polars as pl

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files.blocks import Block
from ethostream.services.inputs.files.census import take_census
from ethostream.services.inputs.files.spool import temporary_spool
from ethostream.services.offline.inspection.tracks import NOTHING_FITS, fitting_profile, outline_tracks
from ethostream.streams.core.records import FIXES


def suggested_profile(blocks: Iterable[Block]) -> tuple[str, str]:
    """The name of the profile that `inspect` suggests for this input, and the reason."""
    with temporary_spool() as spool:
        for block in blocks:
            spool.add(block)
        given = spool.contents
        spool.sort(given.assigner())
        census = take_census(spool)
        census.require_tracks()
        tracks = outline_tracks(spool.pieces(FIXES)) if census.fixes else pl.DataFrame()
        name, reason = fitting_profile(given, census, tracks)
    if name == NOTHING_FITS:
        raise InputError(f"no built-in profile fits, because {reason}; name one, or your own, with --profile")
    return name, reason
