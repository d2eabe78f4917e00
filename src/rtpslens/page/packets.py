"""The frames that findings cite, read again and dissected."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from msgspec import Struct as Record

from ..api import Analysis
from ..capture import Source
from ..errors import InputError
from ..packets import Reader
from ..report.records import Finding
from .redaction import Packet, redacted

MOST_PACKETS = 1000
_READ_ONCE = "The capture was a pipe, or live without -w, so its packets could not be read again for this page."
#: A frame's file, if there are several, and its number.
Place = tuple[str | None, int]


class Packets(Record):
    found: list[Packet] = []
    places: dict[Place, int] = {}
    """Indexes into `found`."""
    excuse: str = ""
    """Why the other cited frames are missing."""


def cited_by(finding: Finding) -> list[Place]:
    return list(zip_longest(finding.files or (), finding.frames))


def cited_packets(findings: list[Finding], analysis: Analysis, sources: Sequence[Source]) -> Packets:
    """`sources` hold what the analysis read. Every finding gets one packet before any gets a second."""
    rounds = zip_longest(*map(cited_by, findings))
    cited = list(dict.fromkeys(place for places in rounds for place in places if place))
    if not cited or (len(sources) == 1 and sources[0].size is None):
        return Packets(excuse=_READ_ONCE)
    packets = Packets(excuse=f"A page holds at most {MOST_PACKETS:,} packets." * (len(cited) > MOST_PACKETS))
    try:
        _read(packets, set(cited[:MOST_PACKETS]), analysis, sources)
    except InputError as error:
        packets.excuse = f"The capture could not be read again: {error}."
    return packets


def _read(packets: Packets, wanted: set[Place], analysis: Analysis, sources: Sequence[Source]) -> None:
    reader = Reader(sources, needs=("history",), mapping=analysis.mapping)
    reader.context.analysis = analysis  # it knows the names, which saves a pass
    names = [source.name if len(sources) > 1 else None for source in sources]
    numbers = np.array([number for _, number in wanted])
    for batch in reader:
        for row, file, number in batch.frames.where(np.isin(batch.frames.number, numbers)).each(
            "frame", "file", "number"
        ):
            if (place := (names[file], number)) in wanted:
                wanted.remove(place)
                packets.places[place] = len(packets.found)
                packets.found.append(redacted(batch, row))
        if not wanted:
            break
