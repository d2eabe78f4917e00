"""The frames that findings cite, read again and dissected."""

from collections.abc import Sequence
from itertools import zip_longest

from msgspec import Struct as Record

from ..api import Analysis
from ..capture import Source
from ..errors import InputError
from ..packets import Reader
from ..packets.reader import Place
from ..report.records import Finding
from ..report.view.phrases import citations
from .redaction import Packet, redacted

MOST_PACKETS = 1000
_READ_ONCE = "The capture was a pipe, or live without -w, so its packets could not be read again for this page."


class Packets(Record):
    found: list[Packet] = []
    places: dict[Place, int] = {}
    """Indexes into `found`."""
    excuse: str = ""
    """Why the other cited frames are missing."""


def cited_packets(findings: list[Finding], analysis: Analysis, sources: Sequence[Source]) -> Packets:
    """Return the packets that the findings cite.

    `sources` hold what the analysis read. Every finding gets one packet before any finding gets a second.
    """
    rounds = zip_longest(*map(citations, findings))
    cited = list(dict.fromkeys((each.file, each.frame) for row in rounds for each in row if each))
    if not cited or (len(sources) == 1 and sources[0].size is None):
        return Packets(excuse=_READ_ONCE)
    packets = Packets(excuse=f"A page holds at most {MOST_PACKETS:,} packets." if cited[MOST_PACKETS:] else "")
    reader = Reader(sources, needs=("history",), mapping=analysis.mapping, analysis=analysis)
    reader.batch_bytes //= 8  # few of the frames are looked at, and the page needs the memory
    try:
        for place, batch, row in reader.frames_at(cited[:MOST_PACKETS]):
            packets.places[place] = len(packets.found)
            packets.found.append(redacted(batch, row))
    except InputError as error:
        packets.excuse = f"The capture could not be read again: {error}."
    return packets
