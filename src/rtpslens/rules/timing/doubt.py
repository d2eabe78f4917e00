"""Whether a writer's silence may be the capture's fault."""

from ...model import Endpoint, System
from ...model.timing.cadence import Gap


def doubt_of_silence(system: System, writer: Endpoint, gap: Gap) -> str | None:
    """Return why the capture may lack samples of a gap. One dropped frame does not explain a long silence."""
    cadence = system.timing.cadences.get(writer)
    if cadence and gap.end.frame and not gap.missing and gap in cadence.gaps:
        return None  # the sequence numbers go on without a hole
    coverage, participant = system.coverage, writer.participant
    doubt = coverage.doubt(participant, None, gap.start.time, gap.end.time)
    if doubt is None or cadence is None or not cadence.period:
        return doubt
    missing = gap.missing or max(gap.length // cadence.period - 1, 1)
    if writer.has_incomplete_datagrams:
        return doubt
    return coverage.doubt_of_answers(participant, gap.start.time, gap.end.time, missing)
