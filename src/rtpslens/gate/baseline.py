"""The baseline file: TOML, sorted, with one line for each endpoint and for each thing that the system does."""

from collections.abc import Iterable, Iterator
from math import inf
from pathlib import Path
from typing import Any

from msgspec import Struct as Record
from msgspec import field
from msgspec.structs import asdict, fields

from ..errors import InputError
from ..wire import vendors
from .accepted import Accepted
from .behaviour import Behaviour
from .definitions import Definition
from .documents import converted, read_toml
from .roles import DEFAULT_QOS, EndpointSpec, Role, Shape, sorted_endpoints
from .upgrade import upgraded, with_infinite_budgets

VERSION = 3
_HEADER = "# What `rtpslens check` expects. To accept a change, run it again with --update.\n"
_MEANINGS = {
    "nodes": "These live to the end.",
    "topics": "These carry samples. A rate is in samples a second.",
    "services": "These answer, or their goals succeed, within so many seconds.",
}


class Baseline(Record):
    shape: Shape
    accepted: list[Accepted]
    definitions: list[Definition] = []
    behaviour: Behaviour = Behaviour()
    version: int = VERSION
    """The format version of the file that the baseline was read from."""


class _Participant(Record, forbid_unknown_fields=True):
    vendor: str
    endpoints: list[dict[str, str | bool | int | float | tuple[str, ...]]]
    nodes: tuple[str, ...] = ()
    name: str | None = None
    domain: int | None = None
    domain_tag: str = ""
    id_reused: bool = False
    restarted: bool = False
    anonymous: bool = False


class _Process(Record, forbid_unknown_fields=True):
    participants: list[_Participant] = field(name="participant")


class _Host(Record, forbid_unknown_fields=True):
    processes: list[_Process] = field(name="process")


class _File(Record, forbid_unknown_fields=True):
    version: int
    behaviour: Behaviour = Behaviour()
    accepted: list[Accepted] = []
    hosts: list[_Host] = field(name="host", default_factory=list)
    definitions: list[Definition] = field(name="type", default_factory=list)


def _endpoint(row: dict[str, Any], path: Path) -> EndpointSpec:
    kind = "writer" if "writer" in row else "reader"
    if unknown := row.keys() - {kind, "node", "type", *DEFAULT_QOS}:
        raise InputError(f"{path}: an endpoint has the unknown key {min(unknown)!r}")
    if not all(isinstance(text, str) for text in (row.get(kind), row.get("type"), row.get("node", ""))):
        raise InputError(f"{path}: an endpoint needs a writer or a reader, and a type, as text")
    given = {name: None if value == inf else value for name, value in row.items()}
    qos = tuple((name, given[name]) for name, default in DEFAULT_QOS.items() if given.get(name, default) != default)
    return EndpointSpec(kind, row[kind], row["type"], qos, row.get("node"))


def _role(row: _Participant, path: Path) -> Role:
    endpoints = sorted_endpoints(_endpoint(endpoint, path) for endpoint in row.endpoints)
    values: dict[str, Any] = asdict(row) | {"nodes": tuple(sorted(row.nodes)), "endpoints": endpoints}
    if row.vendor.startswith("vendor ") and (vendor := vendors.named(row.vendor.removeprefix("vendor "))):
        values["vendor"] = vendor.name  # it had no name when the baseline was written
    return Role(**values)


def read_baseline(path: Path) -> Baseline:
    if not path.exists():
        raise InputError(f"the baseline {path} does not exist; make it with --update")
    document = read_toml(path, with_infinite_budgets)
    if (version := document.get("version")) is None:
        raise InputError(f"{path} is not a baseline: it has no version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} is a baseline of version {version}, and this rtpslens reads up to {VERSION}; upgrade rtpslens"
        )
    file = converted(document, _File, path)
    if file.version < 1:
        raise InputError(f"{path} is damaged: there is no baseline version {version}")
    shape = [[[_role(row, path) for row in process.participants] for process in host.processes] for host in file.hosts]
    if not all(host and all(host) for host in shape):
        raise InputError(f"{path} is damaged: it has a host or a process with no participant")
    shape, accepted = upgraded(shape, file.accepted) if file.version == 1 else (shape, file.accepted)
    return Baseline(shape, accepted, file.definitions, file.behaviour, file.version)


def _value(value: object) -> str:
    if value is None:  # TOML has no such value, and in a policy it stands for an infinite duration
        return "inf"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_value, value))}]"
    if not isinstance(value, str):
        return repr(value).lower()
    plain = value.replace("\\", "\\\\").replace('"', '\\"')
    if not plain.isprintable():
        plain = "".join(character if character.isprintable() else f"\\U{ord(character):08x}" for character in plain)
    return f'"{plain}"'


def _row(pairs: Iterable[tuple[str, object]]) -> str:
    return f"  {{ {', '.join(f'{key} = {_value(value)}' for key, value in pairs)} }},"


def _given(record: Record) -> Iterator[tuple[str, Any]]:
    """Yield the fields that do not have their defaults. A whole number is written without a decimal point."""
    for each in fields(record):
        if (value := getattr(record, each.name)) != each.default:
            yield each.name, int(value) if isinstance(value, float) and value.is_integer() else value


def _behaviour_lines(behaviour: Behaviour) -> Iterator[str]:
    yield "[behaviour]"
    for name, value in _given(behaviour):
        if isinstance(value, tuple):
            yield from (f"{name} = [  # {_MEANINGS[name]}", *(_row(_given(entry)) for entry in value), "]")
        else:
            yield f"{name} = {_value(value)}"
    yield ""


def _role_lines(role: Role) -> Iterator[str]:
    yield "[[host.process.participant]]"
    for name, value in asdict(role).items():
        if name != "endpoints" and (value or (name == "domain" and value is not None)):
            yield f"{name} = {_value(value)}"
    yield "endpoints = ["
    for endpoint in role.endpoints:
        owner = [("node", endpoint.node)] if endpoint.node and len(role.nodes) > 1 else []
        yield _row([(endpoint.kind, endpoint.topic), *owner, ("type", endpoint.type), *endpoint.qos])
    yield "]\n"


def _definition_lines(definition: Definition) -> Iterator[str]:
    yield "[[type]]"
    for name, value in asdict(definition).items():
        if name == "members" and value:
            yield from ("members = [", *(f"  {_value(member)}," for member in value), "]")
        elif value:
            yield f"{name} = {_value(value)}"
    yield ""


def baseline_text(baseline: Baseline) -> str:
    """Return the same text for the same system, in whatever order it was seen."""

    def process(roles: list[Role]) -> str:
        return "[[host.process]]\n" + "\n".join(sorted("\n".join(_role_lines(role)) for role in roles))

    accepted = (
        f"[[accepted]]\nrule = {_value(a.rule)}\nseverity = {_value(a.severity)}\nabout = {_value(a.about)}\n"
        for a in sorted(set(baseline.accepted))
    )
    hosts = sorted("[[host]]\n" + "\n".join(sorted(map(process, processes))) for processes in baseline.shape)
    types = ("\n".join(_definition_lines(definition)) for definition in baseline.definitions)
    behaviour = "\n".join(_behaviour_lines(baseline.behaviour))
    return "\n".join([f"{_HEADER}version = {VERSION}\n", behaviour, *accepted, *hosts, *types])
