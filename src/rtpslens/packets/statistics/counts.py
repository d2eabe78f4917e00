"""`-z expert` and `-z io,phs`: how often each note, and each stack of protocols, occurs."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ...common.terminal import printable
from ..batch import Batch
from ..context import Context
from ..fields.expert import findings_in, notes_in
from ..fields.layer_chain import protocol_chains
from ..fields.notes import NOTES
from .filtered import Filtered

#: From the worst: the word that asks for each severity, and the title of its part of the table.
_SEVERITIES = {
    "Error": ("error", "Errors"),
    "Warning": ("warn", "Warns"),
    "Note": ("note", "Notes"),
    "Chat": ("chat", "Chats"),
    "Comment": ("comment", "Comments"),
}


class _Entry(NamedTuple):
    severity: str
    group: str
    protocol: str
    message: str


class ExpertSummary(Filtered):
    """Wireshark's notes, and our warnings and errors with the number of frames that prove each."""

    def __init__(self, arguments: str) -> None:
        first, _, rest = arguments.partition(",")
        words = [word for word, _ in _SEVERITIES.values()]
        is_level = first.lower() in words
        super().__init__(rest if is_level else arguments, "names", "findings")
        self._severities = list(_SEVERITIES)[: words.index(first.lower()) + 1 if is_level else None]
        self._counts: Counter[_Entry] = Counter()

    def add(self, batch: Batch) -> None:
        batch = self.chosen(batch)
        self._counts.update(_Entry(*NOTES[field], message) for field, message in notes_in(batch).values)
        self._counts.update(
            _Entry(finding.severity.title(), "Finding", "rtpslens", f"{finding.rule}: {finding.message}")
            for findings in findings_in(batch).values()
            for finding in findings
        )

    def text(self, context: Context) -> str:
        lines: list[str] = []
        for severity in self._severities:
            if counts := {entry: count for entry, count in self._counts.items() if entry.severity == severity}:
                _, title = _SEVERITIES[severity]
                lines += "", f"{title} ({sum(counts.values())})", "=" * 13
                lines.append(f"{'Frequency':>12} {'Group':>10} {'Protocol':>18}  Summary")
                lines += (f"{n:12} {e.group:>10} {e.protocol:>18}  {printable(e.message)}" for e, n in counts.items())
        return "".join(f"{line}\n" for line in lines)


def _top_level(chain: str) -> tuple[str, ...]:
    """Some of `frame.protocols` are no layers of the tree, and the IP and UDP that ICMP quotes lie within it."""
    names = [name for name in chain.replace("igmp:igmp", "igmp").split(":") if name != "ethertype" and "." not in name]
    quote = next((index + 1 for index, name in enumerate(names) if name.startswith("icmp")), len(names))
    return (*names[:quote], *(name for name in names[quote:] if name == "rtps"))


class ProtocolHierarchy(Filtered):
    def __init__(self, filter_text: str) -> None:
        super().__init__(filter_text)
        self._frames: Counter[tuple[str, ...]] = Counter()
        self._bytes: Counter[tuple[str, ...]] = Counter()

    def add(self, batch: Batch) -> None:
        batch = self.chosen(batch)
        chains = protocol_chains(batch)
        totals = (np.bincount(chains.codes, weights).tolist() for weights in (None, batch.frames.length))
        for layers, frames, size in zip(map(_top_level, chains.texts), *totals, strict=True):
            for depth in range(1, len(layers) + 1):
                self._frames[layers[:depth]] += frames
                self._bytes[layers[:depth]] += int(size)

    def text(self, context: Context) -> str:
        seen = {stack: index for index, stack in enumerate(self._frames)}
        lines = ["", "=" * 67, "Protocol Hierarchy Statistics", f"Filter: {self.filter_text}", ""]
        for stack in sorted(seen, key=lambda stack: [seen[stack[: depth + 1]] for depth in range(len(stack))]):
            name = "  " * (len(stack) - 1) + stack[-1]
            lines.append(f"{name:40} frames:{self._frames[stack]} bytes:{self._bytes[stack]}")
        return "\n".join([*lines, "=" * 67, ""])
