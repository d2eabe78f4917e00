"""Which findings explain where a path breaks, and what a path's own traffic rules out."""

from collections import defaultdict
from collections.abc import Iterable

from ..common.wording import listed
from ..model import Endpoint, Participant, System
from ..model.basics.participants import SECOND
from ..model.paths.path import STAGES, Path, Stage
from .base import Problem, with_participants
from .discovery import RULES as DISCOVERY_RULES
from .network import RULES as NETWORK_RULES

_BEFORE_DATA = frozenset((*NETWORK_RULES, *DISCOVERY_RULES))


class Explanations:
    def __init__(self, found: Iterable[tuple[str, Problem]]) -> None:
        self._about: dict[Participant | Endpoint, list[tuple[str, Problem]]] = defaultdict(list)
        for rule, problem in found:
            # A warning about a participant's clock or identity does not say why one of its topics stops.
            can_stop = rule in _BEFORE_DATA or problem.severity == "error" or problem.lowered_from == "error"
            subjects = [subject for subject in problem.subjects if can_stop or isinstance(subject, Endpoint)]
            for subject in dict.fromkeys((*subjects, *problem.affected, *problem.culprits)):
                self._about[subject].append((rule, problem))

    def of(self, endpoints: Iterable[Endpoint], notes: bool = False) -> list[tuple[str, Problem]]:
        """The findings that name one of the endpoints or its participant. With `notes`, also risks and mere notes."""
        named = {
            id(problem): (rule, problem)
            for who in with_participants(endpoints)
            for rule, problem in self._about.get(who, ())
            if notes or _shows_harm(problem)
        }
        return list(named.values())


def _shows_harm(problem: Problem) -> bool:
    is_grave = problem.severity != "info" or problem.lowered_from is not None
    return is_grave and (not problem.is_risk or bool(problem.effects))


def working_topics(system: System, path: Path, since: int) -> list[Path]:
    """The other paths between the same two participants on which the reader has acknowledged samples since then."""
    return [
        other
        for other in system.paths.between[path.writer.participant, path.reader.participant]
        if other.status in ("ok", "degraded") and other.delivery
        if (confirmation := other.delivery.confirmation) and confirmation.time > since + SECOND
    ]


def ruled_out(system: System, path: Path, broken: Stage, since: int) -> list[str]:
    """What the capture shows to be in order on a broken path, as sentences."""
    stages = list(STAGES)
    held = [STAGES[stage] for stage in stages[: stages.index(broken)] if path.outcome(stage) == "proved"]
    lines = [f"In order: {listed(held, len(stages))}."] if held else []
    for side in (path.writer, path.reader):
        if (last := side.participant.last.time) > since + SECOND:
            lines.append(f"{side.owner} runs: it still sends at {system.seconds(last):.1f} s.")
    if working := working_topics(system, path, since):
        names = listed(other.writer.topic_name or other.writer.label for other in working)
        lines.append(f"The link works both ways: between the same two participants, {names} gets through meanwhile.")
    if (
        broken == "receive"
        and not path.transit
        and path.delivery
        and (points := system.transits.passed(path.delivery, since))
    ):
        lines.append(f"The samples pass every capture point: {listed(points)}.")
    return lines
