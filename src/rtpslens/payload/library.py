"""Chooses the definition by which a writer's samples are decoded."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..common.wording import listed
from ..wire import EndpointData, ros, vendors
from .announced.catalogue import Catalogue
from .announced.ros_descriptions import type_hash
from .cdr import Misfit, Span
from .comparison import differences
from .decoder import ROS_ENCODING, Decoder
from .files import Definitions, Unknown
from .keys import Keys
from .members import Route, route
from .types import Definition, Struct

_RECENT_ENDPOINTS = 20_000
_MOST_NOTES = 5


class WriterType:
    """The definitions that a writer's type may have. A sample is decoded by the first that it fits."""

    def __init__(self, name: str, definitions: list[Definition], encoding: vendors.Encoding, problem: str) -> None:
        self.name, self.definitions, self.encoding = name, definitions, encoding
        self.is_ros = encoding is ROS_ENCODING
        self.problem = problem
        """Why there is no definition."""
        self._decoders = [Decoder(definition.type, encoding) for definition in definitions]
        self._keys: dict[Definition, Keys] = {}

    @property
    def definition(self) -> Definition | None:
        """The definition that fitted last, or else the likeliest."""
        return self.definitions[0] if self.definitions else None

    @property
    def keys(self) -> Keys | None:
        """The finder of its samples' keys. None if the type is not known, or has no key."""
        if (definition := self.definition) is None:
            return None
        keys = self._keys.get(definition) or self._keys.setdefault(definition, Keys(definition.type, self.encoding))
        return keys if keys.wanted else None

    def starts_with_a_value(self, payload: bytes) -> bool:
        """Whether a payload holds a whole value of the likeliest definition, whatever follows that."""
        try:
            self._decoders[0].decode(payload, whole=False)
        except Misfit:
            return False
        return True

    def route(self, path: tuple[str | int, ...]) -> Route | None:
        """Return where a path leads in the first definition that has such a member."""
        return next(filter(None, (route(definition.type, path) for definition in self.definitions)), None)

    def decode(
        self, payload: bytes, wanted: Any = True, skip: int = 0, for_json: bool = False, spans: list[Span] | None = None
    ) -> dict[str, Any]:
        """Return a sample's value, as `Decoder.decode` does, or raise `Misfit` with a sentence for the user."""
        problem = self.problem
        for index, decoder in enumerate(self._decoders):
            try:
                value = decoder.decode(payload, wanted, skip=skip, for_json=for_json, spans=spans)
            except Misfit as misfit:
                problem = problem or f"it does not fit {self.name} from {self.definitions[index].source}: {misfit}"
                continue
            if index:
                self._decoders.insert(0, self._decoders.pop(index))
                self.definitions.insert(0, self.definitions.pop(index))
            return value
        raise Misfit(problem)


class TypeLibrary:
    """All the sources of definitions. `paths` are the files and folders that the user gave."""

    def __init__(self, paths: Sequence[Path] = ()) -> None:
        self._files = Definitions(paths)
        self._types: dict[tuple[object, ...], WriterType] = {}
        self._recent: dict[int, tuple[EndpointData, int, WriterType]] = {}
        """By the identity of an announcement: the announcement, the catalogue's revision then, and its type."""
        self.problems: dict[str, str] = {}
        """Why samples that were asked for could not be decoded, by their topic."""
        self.asked: dict[str, bool] = {}
        """The members that filters and columns have named, and whether a type has been found to have each."""

    def notes(self) -> list[str]:
        """Return `problems` as sentences. Topics that have the same problem share a sentence."""
        topics: dict[str, list[str]] = {}
        for topic, problem in self.problems.items():
            topics.setdefault(problem, []).append(ros.ros_topic(topic) or topic)
        notes = [f"samples of {listed(names)} are not decoded: {problem}" for problem, names in topics.items()]
        more = len(notes) - _MOST_NOTES
        return [*notes[:_MOST_NOTES], f"and likewise for {more:,} more types"] if more > 1 else notes

    def type_of(self, endpoint: EndpointData, vendor_id: bytes, catalogue: Catalogue) -> WriterType:
        """Raises `InputError` if a file that is needed for the type is faulty."""
        _, revision, known = self._recent.get(id(endpoint)) or (None, -1, None)
        if known is None or revision != catalogue.revision:
            if len(self._recent) > _RECENT_ENDPOINTS:
                self._recent.clear()
            known = self._chosen(endpoint, vendor_id, catalogue)
            self._recent[id(endpoint)] = endpoint, catalogue.revision, known
        return known

    def _chosen(self, endpoint: EndpointData, vendor_id: bytes, catalogue: Catalogue) -> WriterType:
        announced, hashed = catalogue.definition(endpoint), ros.type_hash(endpoint.user_data)
        key = endpoint.type, vendor_id, announced, hashed
        if key not in self._types:
            ros_name = ros.ros_type(endpoint.type or "")
            refusals: list[str] = []
            local = list(self._local(endpoint.type or "", vendor_id, None if ros_name else announced, hashed, refusals))
            definitions = [*local, announced] if announced else local
            encoding = ROS_ENCODING if ros_name else vendors.of(vendor_id).encoding
            problem = "" if definitions else refusals[0]
            self._types[key] = WriterType(ros_name or endpoint.type or "", definitions, encoding, problem)
        return self._types[key]

    def _local(
        self, name: str, vendor_id: bytes, announced: Definition | None, hashed: str | None, refusals: list[str]
    ) -> Iterator[Definition]:
        """Yield the definitions from files, except those that contradict the writer's announcement."""
        try:
            for definition in self._files.find(name, vendor_id):
                which = f"{ros.ros_type(name) or name} from {definition.source} is not the writer's type"
                found = differences(announced.type, definition.type) if announced else []
                if hashed and not (isinstance(definition.type, Struct) and type_hash(definition.type) == hashed):
                    refusals.append(f"{which}: its hash is not the announced one; give the right one with --msg-path")
                elif not any(difference.moves_bytes for difference in found):
                    yield definition
                    if hashed:
                        return
        except Unknown as unknown:
            refusals.append(str(unknown))
