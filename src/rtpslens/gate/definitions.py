"""What a capture shows of each type's members, so that a baseline notices when they change under the same name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct as Record

from ..common.wording import listed
from ..model import Endpoint
from ..model.matching.types import definition_of, type_digest
from ..payload import types
from ..wire import ros


class Definition(Record, frozen=True, order=True, forbid_unknown_fields=True):
    """One definition of a type."""

    name: str
    digest: str
    """The kind of hash that the endpoint's announcement gives, a colon, and that hash."""
    members: tuple[str, ...] = ()
    """The type's members at every depth, if the capture holds its description.

    They are used only to describe a change.
    """

    @property
    def digest_kind(self) -> str:
        return self.digest.partition(":")[0]


def _member_lines(whole: types.Type) -> Iterator[str]:
    for part in types.walk(whole):
        if isinstance(part, types.Struct | types.Union):
            owner = "" if part is whole else f"{part.name}."
            for member in part.members:
                marks = [mark for mark, holds in (("@key", member.key), ("@optional", member.optional)) if holds]
                yield " ".join([*marks, types.spelling(member.type), owner + member.name])
        elif isinstance(part, types.Enum):
            yield from (f"{part.name}.{literal} = {value}" for value, literal in part.literals.items())


def definitions_of(endpoints: Iterable[Endpoint]) -> list[Definition]:
    """Return the distinct definitions that these endpoints announce."""
    members: dict[tuple[str, str], tuple[str, ...]] = {}
    for endpoint in endpoints:
        if endpoint.type and (digest := type_digest(endpoint)) and not members.get((endpoint.type, digest)):
            described = definition_of(endpoint)
            lines = tuple(_member_lines(described.type)) if described and described.has_names else ()
            members[endpoint.type, digest] = lines
    return sorted(Definition(name, digest, lines) for (name, digest), lines in members.items())


def changed_types(old: Iterable[Definition], new: Iterable[Definition]) -> Iterator[str]:
    """Yield a sentence for each type that has a definition unlike all the earlier ones that it can be compared with."""
    earlier: dict[tuple[str, str], dict[str, Definition]] = defaultdict(dict)
    for definition in old:
        earlier[definition.name, definition.digest_kind][definition.digest] = definition
    for definition in new:
        known = earlier[definition.name, definition.digest_kind]
        if known and definition.digest not in known:
            before = max(known.values(), key=lambda before: len(set(before.members) & set(definition.members)))
            name = ros.ros_type(definition.name) or definition.name
            yield f"the members of {name} changed{_difference(before.members, definition.members)}"


def uncompared_types(old: Iterable[Definition], new: Iterable[Definition]) -> list[str]:
    """Return the types that both have, but by different kinds of hash, as after a vendor's upgrade."""
    before, after = ({(definition.name, definition.digest_kind) for definition in side} for side in (old, new))
    in_old, in_new, compared = ({name for name, _ in keys} for keys in (before, after, before & after))
    return sorted((in_old & in_new) - compared)


def _difference(before: tuple[str, ...], after: tuple[str, ...]) -> str:
    if not before or not after:
        return ""
    lost, gained = [line for line in before if line not in after], [line for line in after if line not in before]
    parts = [f"it {verb} {listed(lines)}" for verb, lines in (("lost", lost), ("gained", gained)) if lines]
    return f": {', and '.join(parts)}" if parts else " in their order, their ids or their extensibility"
