"""What the recorder noted besides the frames. Over days it would pile up, so only what still matters is kept."""

from ..capture import Timeline, host_facts, live_events

MOST_NOTICES = 100


def remarks_since(remarks: list[str], stamp: int) -> list[str]:
    """Return the remarks as a recording that began at this time stamp would have them."""
    facts, earlier = list(host_facts.facts_in(remarks)), host_facts.CurrentFacts()
    earlier.update(fact for fact in facts if fact.time < stamp)
    facts = [*earlier.at(stamp), *(fact for fact in facts if fact.time >= stamp)]
    notices = [
        live_events.comment_of(event)
        for event in map(live_events.parse, remarks)
        if isinstance(event, live_events.Notice) and not (isinstance(event, live_events.LinkDown) and event.end < stamp)
    ]
    return [*notices[-MOST_NOTICES:], *map(host_facts.comment_of, facts)]


def forget_before(timeline: Timeline, time: int) -> None:
    """Drop the lost frames and the remarks from before a time on the timeline's clock."""
    for capture in timeline.records:
        capture.drops[:] = [(start, end, frames) for start, end, frames in capture.drops if end >= time]
        for interface in capture.interfaces:
            del interface.statistics[:-2]
            interface.remarks[:] = remarks_since(interface.remarks, time + capture.stamp - capture.time)
