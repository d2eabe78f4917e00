"""What a sample of shared memory may have missed. The scanner has already made up for the misses that numbers show."""

from math import log

from ... import scan
from ..thresholds import MISSED_BY_CHANCE, MISSED_SERIES_MULTIPLE
from .participants import Participant


def is_sampled(participant: Participant) -> bool:
    return participant.stats.sampled > 0


def has_missed_since(sender: scan.ParticipantStats, time: int) -> bool:
    return sender.missed is not None and sender.missed.last >= time


def missed_share(sender: scan.ParticipantStats) -> float:
    """Return the chance that one of a participant's messages is missed. It is high until many have been read."""
    missed = 0 if sender.missed is None else sender.missed.count
    return (missed + 1) / (missed + sender.sampled + 1)


def unseen_share(writer: scan.WriterState) -> float:
    """Return the chance that no part of a sample is read. A writer that another always follows has a high one."""
    return (writer.unseen + 1) / (max(writer.samples, writer.unseen) + 2)


def unexplained_misses(sender: Participant) -> int:
    """Return how many of a participant's missed messages cannot be put down to a gap in some writer's numbers."""
    missed = sender.stats.missed
    states = (each.writer_state for each in sender.endpoints.values() if each.writer_state)
    return max(missed.count - sum(state.unseen for state in states), 0) if missed else 0


def longest_missable_series(writer: scan.WriterState) -> float:
    """Return how many samples after a writer's last one may all have been missed.

    Misses come in series, as when the host is busy for a while, so chance alone allows too few.
    """
    if not writer.sampled or not has_missed_since(writer.stats, writer.timing.last):
        return 0
    return MISSED_SERIES_MULTIPLE * max(writer.longest_unseen, log(MISSED_BY_CHANCE) / log(unseen_share(writer)))
