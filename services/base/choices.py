"""The closed sets of words that commands offer. They load quickly, for `--help`."""

from enum import StrEnum


class Role(StrEnum):
    INGEST = "ingest"
    VIEWER = "viewer"
    ADMIN = "admin"


class Format(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"
    GEOJSON = "geojson"


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


class Species(StrEnum):
    CATTLE = "cattle"
    SEALS = "seals"
    GEESE = "geese"
