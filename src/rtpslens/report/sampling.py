"""Tells the user what a sample of shared memory missed."""

from collections import Counter

from ..common.selection import Selection
from ..common.wording import counted, listed
from ..model import System
from ..wire import ros


def missed_messages_note(system: System) -> str | None:
    everyone = [participant.stats for participant in system.participants]
    if not (read := sum(stats.sampled for stats in everyone)):
        return None
    missed = sum(stats.missed.count for stats in everyone if stats.missed is not None)
    return (
        f"Shared memory was sampled: {counted(read, 'message')} read, {missed:,} missed. A missed one is no loss, and"
        " rates come from sequence numbers."
    )


def missed_samples_note(system: System, selection: Selection) -> str | None:
    """Return how many samples of the selected topics cannot be shown, since all or part of each was missed."""
    missed: Counter[str] = Counter()
    for writer in system.endpoints:
        state, names = writer.writer_state, ros.topic_names(writer.topic)
        if state is not None and state.missed is not None and selection.has_topic(names):
            missed[writer.topic_name or "a topic with no name"] += state.missed.count
    if not missed:
        return None
    topics = listed(f"{name} ({count:,})" for name, count in missed.most_common())
    return f"Shared memory is only sampled, and that missed {counted(missed.total(), 'sample')}: {topics}."
