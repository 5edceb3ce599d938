"""Counts and lists in the lines that commands print."""

from collections.abc import Iterable


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int = 3) -> str:
    ordered = sorted(set(names))
    return ", ".join(ordered[:most]) + (f" and {len(ordered) - most:,} more" if len(ordered) > most else "")


def one_line(text: str) -> str:
    """Put a user's text on one line, so that it can forge neither a mail's header nor a line of ours."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def titled(title: str, text: str) -> str:
    """A user's text may hold line breaks and a terminal's control codes, which are spelled out."""
    shown = "".join(repr(each)[1:-1] if each < " " or "\x7f" <= each < "\xa0" else each for each in text)
    return f"{title:<10} {shown}"
