"""What `--topic` and `--node` select. Every command that has these options asks a `Selection`."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct as Record

from .wording import listed


def is_named(pattern: str, *names: str | None) -> bool:
    """Whether a shell pattern fits one of the names. A ROS 2 name may be given without its leading slash."""
    return any(
        name == pattern or fnmatchcase(name, pattern) or fnmatchcase(name, f"/{pattern}") for name in names if name
    )


def nearest(name: str, known: Sequence[str]) -> str:
    """A sentence that suggests which known name was meant, or nothing."""
    from difflib import get_close_matches

    alike = [other for other in known if other.rpartition("/")[2] == name.rpartition("/")[2] and other != name]
    alike = alike or get_close_matches(name, [other for other in known if other != name], 2, 0.7)
    return f" The nearest: {listed(alike)}." if alike else ""


class Owner(Record, frozen=True):
    """The names by which `--node` can mean a participant or some of its endpoints."""

    prefix: str
    name: str | None
    nodes: Sequence[str]


class Selection:
    """The patterns of `--topic` and `--node`.

    If both are given, it selects the named topics that the named nodes use.
    """

    def __init__(self, topics: Sequence[str] = (), nodes: Sequence[str] = ()) -> None:
        self.topics, self.nodes = tuple(topics), tuple(nodes)

    def __bool__(self) -> bool:
        return bool(self.topics or self.nodes)

    def has_topic(self, names: Iterable[str | None]) -> bool:
        """`names` are those of one topic, as `wire.ros.topic_names` gives them."""
        return not self.topics or any(is_named(pattern, name) for name in names for pattern in self.topics)

    def has_participant(self, owner: Owner) -> bool:
        """Whether a pattern names this participant, or one of its nodes."""
        return self._has_node(owner.prefix, owner.name, *owner.nodes)

    def has_endpoint(self, owner: Owner, node: str | None) -> bool:
        """Whether an endpoint belongs to a named node or participant.

        If its node is not known, any of its participant's nodes counts.
        """
        return self._has_node(owner.prefix, owner.name, node) if node else self.has_participant(owner)

    def _has_node(self, *names: str | None) -> bool:
        return not self.nodes or any(is_named(pattern, *names) for pattern in self.nodes)
