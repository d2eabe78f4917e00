"""Finds a GUID from a log in a capture's report."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct as Record

from ..wire import decode_prefix, vendors

if TYPE_CHECKING:
    from ..report.records import Endpoint, Participant, Report


class Sighting(Record):
    match: Literal["exact", "before-enabling"]
    """`before-enabling`: the GUID has counter 0, and this participant differs from it only in the counter."""
    participant: "Participant"
    endpoint: "Endpoint | None"
    host: str | None
    process: str | None


def find(guid: bytes, report: "Report") -> list[Sighting]:
    """Return the participants that a GUID may belong to, with the exact matches first."""
    prefix = guid[:12].hex()
    may_be_early = decode_prefix(guid[:12], vendors.FAST_DDS).reuse_counter == 0
    labels: dict[str | None, str] = {host.id: host.label for host in report.hosts}
    labels.update((process.id, process.label) for process in report.processes)
    endpoints = {(row.guid, row.life): row for row in report.endpoints}
    found = [
        Sighting(
            "exact" if row.guid_prefix == prefix else "before-enabling",
            row,
            endpoints.get((row.guid_prefix + guid[12:].hex(), row.life)),
            labels.get(row.host),
            labels.get(row.process),
        )
        for row in report.participants
        if row.guid_prefix == prefix
        or (may_be_early and row.layout == "fast-dds" and row.guid_prefix[:20] == prefix[:20])
    ]
    return sorted(found, key=lambda sighting: sighting.match != "exact")
