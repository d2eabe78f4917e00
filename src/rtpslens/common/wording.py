"""Lists, counts and sentences in English."""

from collections.abc import Iterable


def listed(names: Iterable[str], most: int = 3) -> str:
    """Join names as `a`, `a and b`, `a, b and c`, or `a, b, c and 4 more`."""
    unique = list(dict.fromkeys(names))
    *head, last = unique if len(unique) <= most else [*unique[:most], f"{len(unique) - most} more"]
    return f"{', '.join(head)} and {last}" if head else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def sentence(text: str) -> str:
    return text[0].upper() + text[1:]
