"""Finds the line of a cited frame's tree that proves a finding, so that the page can open it."""

import re
from collections.abc import Iterator

from ..report.records import Finding
from .redaction import Line

#: The words of a finding that point to a parameter or a field, and its label or name in the tree.
_CLUES = {
    r"reliability": "PID_RELIABILITY",
    r"durability": "PID_DURABILITY",
    r"deadline": "PID_DEADLINE",
    r"liveliness": "PID_LIVELINESS",
    r"ownership": "PID_OWNERSHIP_STRENGTH PID_OWNERSHIP",
    r"latency budget": "PID_LATENCY_BUDGET",
    r"destination order": "PID_DESTINATION_ORDER",
    r"presentation": "PID_PRESENTATION",
    r"representation|encoding": "PID_DATA_REPRESENTATION",
    r"partition": "PID_PARTITION",
    r"type.hash": "PID_USER_DATA",
    r"\btypes?\b": "PID_TYPE_NAME",
    r"\bkey(ed)?\b": "PID_ENDPOINT_GUID",
    r"domain.mismatch|domain tag": "PID_DOMAIN_TAG PID_DOMAIN_ID PID_TOPIC_NAME udp.dstport",
    r"machine.id": "PID_MACHINE_ID",
    r"\blease": "PID_PARTICIPANT_LEASE_DURATION",
    r"locator|shared memory|transport": "PID_METATRAFFIC_UNICAST_LOCATOR PID_DEFAULT_UNICAST_LOCATOR",
    r"ICMP": "icmp.type type",
    r"IP.(split|fragment)|MTU": "ip.frag_offset",
    r"clock|stamp": "rtps.info_ts.timestamp",
    r"prefix|guid|host.id|participant.id|restart": "rtps.guidPrefix.src",
}
#: Without such a word, a submessage proves a finding by these: what it asks for, what it is about, or which it is.
_FALLBACKS = "rtps.missing PID_STATUS_INFO PID_TOPIC_NAME PID_PARTICIPANT_GUID lastSeqNumber rtps.sm.seqNumber"
_SUBMESSAGE = "rtps.sm.id"


def _walk(lines: list[Line], path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Line]]:
    for number, line in enumerate(lines):
        yield (*path, number), line
        yield from _walk(line.children, (*path, number))


def proving_line(tree: list[Line], finding: Finding, proves: str) -> tuple[int, ...]:
    """Return the way to the line, as an index into each level of the tree. `proves` is what the frame is cited for."""
    lines = list(_walk(tree))

    def relevance(submessage: Line) -> tuple[bool, ...]:
        text, kind = " ".join(line.text for _, line in _walk(submessage.children)), submessage.text.split()[1]
        return (
            any(subject in text for subject in finding.subjects if len(subject) == 32),
            kind in proves.upper().split(),
            any(f"0x{subject[24:]}" in text for subject in finding.subjects if len(subject) == 32),
            kind.startswith("DATA"),
            not kind.startswith(("INFO", "Unknown")),
        )

    submessages = {path: line for path, line in lines if line.field == _SUBMESSAGE}
    chosen = max(submessages, key=lambda path: relevance(submessages[path]), default=(len(tree) - 1,))
    others = [path for path in submessages if path != chosen]
    candidates = [(path, line) for path, line in lines if not any(path[: len(other)] == other for other in others)]
    clues = (
        names
        for text in (finding.rule, proves, finding.message, *finding.details)
        for words, names in _CLUES.items()
        if re.search(words, text, re.IGNORECASE)
    )
    for name in " ".join([*clues, _FALLBACKS]).split():
        for path, line in candidates:
            if name in (line.field, re.split("[: ]", line.text)[0]):
                return path
    return chosen
