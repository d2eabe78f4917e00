"""The baseline file: TOML, sorted, with one line for each endpoint."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct as Record
from msgspec import field

from ..errors import InputError
from ..rules import Severity
from ..wire import Qos
from .documents import converted, read_toml
from .roles import DEFAULT_QOS, EndpointSpec, Role, Shape, sorted_endpoints

VERSION = 1
_HEADER = "# What `rtpslens check` expects. To accept a change, run it again with --update.\n"


class Accepted(Record, frozen=True, order=True, forbid_unknown_fields=True):
    """A finding of this rule about these, or some of these, up to this severity."""

    rule: str
    severity: Severity
    about: tuple[str, ...] = ()


class Baseline(Record):
    shape: Shape
    accepted: list[Accepted]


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
    accepted: list[Accepted] = []
    hosts: list[_Host] = field(name="host", default_factory=list)


def _port(row: dict[str, Any], path: Path) -> EndpointSpec:
    kind = "writer" if "writer" in row else "reader"
    if unknown := row.keys() - {kind, "type", *Qos.__struct_fields__}:
        raise InputError(f"{path}: an endpoint has the unknown key {min(unknown)!r}")
    if not isinstance(row.get(kind), str) or not isinstance(row.get("type"), str):
        raise InputError(f"{path}: an endpoint needs a writer or a reader, and a type, as text")
    qos = tuple((name, row[name]) for name, default in DEFAULT_QOS.items() if row.get(name, default) != default)
    return EndpointSpec(kind, row[kind], row["type"], qos)


def read_baseline(path: Path) -> Baseline:
    if not path.exists():
        raise InputError(f"the baseline {path} does not exist; make it with --update")
    document = read_toml(path)
    if (version := document.get("version")) is None:
        raise InputError(f"{path} is not a baseline: it has no version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} is a baseline of version {version}, and this rtpslens reads {VERSION}; upgrade rtpslens"
        )
    file = converted(document, _File, path)
    if file.version != VERSION:
        raise InputError(f"{path} is damaged: there is no baseline version {version}")

    def role(p: _Participant) -> Role:
        ports = sorted_endpoints(_port(row, path) for row in p.endpoints)
        return Role(
            tuple(sorted(p.nodes)),
            p.name,
            p.vendor,
            p.domain,
            p.domain_tag,
            p.id_reused,
            p.restarted,
            p.anonymous,
            ports,
        )

    return Baseline(
        [[list(map(role, process.participants)) for process in host.processes] for host in file.hosts], file.accepted
    )


def _value(value: object) -> str:
    if isinstance(value, str):
        plain = value.replace("\\", "\\\\").replace('"', '\\"')
        return (
            '"'
            + (plain if plain.isprintable() else "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in plain))
            + '"'
        )
    return f"[{', '.join(map(_value, value))}]" if isinstance(value, tuple) else repr(value).lower()


def _role_lines(role: Role) -> Iterator[str]:
    yield "[[host.process.participant]]"
    for name in Role.__struct_fields__[:-1]:
        if (value := getattr(role, name)) or (name == "domain" and value is not None):
            yield f"{name} = {_value(value)}"
    yield "endpoints = ["
    for port in role.endpoints:
        pairs = [(port.kind, port.topic), ("type", port.type), *port.qos]
        yield f"  {{ {', '.join(f'{key} = {_value(value)}' for key, value in pairs)} }},"
    yield "]\n"


def baseline_text(baseline: Baseline) -> str:
    """The same text for the same system, in whatever order it was seen."""

    def process(roles: list[Role]) -> str:
        return "[[host.process]]\n" + "\n".join(sorted("\n".join(_role_lines(role)) for role in roles))

    accepted = (
        f"[[accepted]]\nrule = {_value(a.rule)}\nseverity = {_value(a.severity)}\nabout = {_value(a.about)}\n"
        for a in sorted(set(baseline.accepted))
    )
    hosts = sorted("[[host]]\n" + "\n".join(sorted(map(process, processes))) for processes in baseline.shape)
    return "\n".join([f"{_HEADER}version = {VERSION}\n", *accepted, *hosts])
