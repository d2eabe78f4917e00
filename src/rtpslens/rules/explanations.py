"""Which findings account for a break, and what a broken path's own traffic shows to be in order."""

from collections import defaultdict
from collections.abc import Iterable

from ..common.wording import listed
from ..model import Endpoint, System
from ..model.basics.participants import SECOND
from ..model.breaks.base import STAGES, Break, Party, with_participants
from ..model.paths.path import Path
from .base import Problem


class Explanations:
    def __init__(self, found: Iterable[tuple[str, Problem]]) -> None:
        self._of_break: dict[Break, list[str]] = defaultdict(list)
        self._of_party: dict[Party, dict[str, None]] = defaultdict(dict)
        for rule, problem in found:
            for at in problem.breaks:
                self._of_break[at].append(rule)
                for party in at.parties if at.stage in ("announce", "reach", "endpoints", "match") else ():
                    self._of_party[party][rule] = None

    def of_break(self, at: Break) -> list[str]:
        """Return the rules whose findings account for a break, or for the break from which it is inherited."""
        return self._of_break.get(at.source or at, [])

    def of_missing_side(self, endpoints: Iterable[Endpoint]) -> list[str]:
        """Return the rules whose findings may say why these endpoints have no partner."""
        return [rule for party in with_participants(endpoints) for rule in self._of_party.get(party, ())]


def in_order(system: System, at: Break) -> list[str]:
    """Return what the capture shows to work on a broken path, as sentences."""
    if not isinstance(path := at.detail, Path):
        return []
    held = [text for stage, text in STAGES.items() if path.outcome(stage) == "proved" and stage != at.stage]
    lines = [f"In order: {listed(held, len(STAGES))}."] if held and at.stage != "match" else []
    working = [
        other.writer.topic_name or other.writer.label
        for other in system.paths.between.get((path.writer.participant, path.reader.participant), ())
        if other.status in ("ok", "degraded") and other.delivery
        if (confirmation := other.delivery.confirmation) and confirmation.time > at.start + SECOND
    ]
    if working:
        verb = "gets" if len(set(working)) == 1 else "get"
        lines.append(f"Between the same two, {listed(working)} {verb} through meanwhile.")
    is_compared = at.stage == "receive" and not path.transit
    if is_compared and path.delivery and (points := system.transits.passed(path.delivery, at.start)):
        lines.append(f"The samples pass every capture point: {listed(points)}.")
    return lines
