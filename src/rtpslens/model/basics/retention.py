"""Chooses what to keep at a limit, so that many items of one kind never push out the only one of another."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

_T = TypeVar("_T")


def most_telling(
    items: Sequence[_T], count: int, kind: Callable[[_T], Hashable], gravity: Callable[[_T], int] = lambda item: 0
) -> list[_T]:
    """Choose `count` of the items.

    The items are in order of time, and so is the result. The first and the last item of each kind are chosen first,
    starting with the most severe. Next come the most severe of the others. Among equally severe items, the kinds
    take turns to add their latest.
    """
    places: dict[Hashable, list[int]] = {}
    for place, item in enumerate(items):
        places.setdefault(kind(item), []).append(place)
    ranked = sorted(
        (turn > 1, -gravity(items[place]), turn, -place)
        for first, *later in places.values()
        for turn, place in enumerate([first, *reversed(later)])
    )
    return [items[place] for place in sorted(-place for *_, place in ranked[:count])]


def with_room(limit: int) -> int:
    """How many items to keep when a limit is reached.

    Keeping fewer than the limit avoids choosing again for each new item.
    """
    return limit * 4 // 5
