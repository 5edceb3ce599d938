"""Closed sets of words in the commands that look after a service."""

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
