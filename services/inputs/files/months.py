"""The names of the months in the main European languages, from the Unicode locale data."""

import unicodedata
from collections import defaultdict
from functools import cache

LANGUAGES = "en de de_AT fr es pt it nl sv da nb fi pl cs sk ro hu ca ru uk el"
SHORTEST = 3
# Spreadsheets write these, and the locale data has neither.
_FURTHER = {"mrz": 3, "maerz": 3}


@cache
def month_numbers() -> dict[str, int]:
    """Return each name's month. Names are in lower case; the start of one counts, unless it fits several months."""
    from babel.dates import get_month_names

    whole: dict[str, set[int]] = defaultdict(set)
    for language in LANGUAGES.split():
        for names in (
            get_month_names(width, context, language)
            for width in ("wide", "abbreviated")
            for context in ("format", "stand-alone")
        ):
            for number, name in names.items():
                word = name.lower().rstrip(".").replace("’", " ").split()[-1]
                for spelling in (word, _without_accents(word)):
                    whole[spelling].add(number)
    starts: dict[str, set[int]] = defaultdict(set)
    for name, numbers in whole.items():
        for length in range(SHORTEST, len(name)):
            starts[name[:length]] |= numbers
    return _FURTHER | {name: min(numbers) for name, numbers in (starts | whole).items() if len(numbers) == 1}


def _without_accents(word: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter))
