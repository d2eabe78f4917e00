"""A topic's walk from discovery to match to delivery, told from its paths."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct as Record

from ..common.wording import counted, listed
from ..model import Endpoint, System
from ..model.breaks.base import Break, Stage
from ..model.contrasts.servers import knows_writers_for
from ..model.paths.path import Path
from ..model.paths.topics import Topic, differences
from ..rules.explanations import Explanations
from .topic_records import Step

#: The step of the walk to which each stage of a path belongs. A lease that lapses interrupts the delivery.
STEP_OF: dict[Stage, str] = {
    "announce": "delivery",
    "reach": "discovery",
    "endpoints": "discovery",
    "match": "match",
    "send": "delivery",
    "receive": "delivery",
    "use": "delivery",
}
#: Turns frame references into frame numbers and, with several files, their files.
Cite = Callable[[Iterable[int]], tuple[list[int], list[str] | None]]


class _StepResult(Record, frozen=True):
    status: str
    text: str
    frames: Iterable[int] = ()


class Walk:
    def __init__(self, system: System, topic: Topic, explanations: Explanations) -> None:
        self._system, self._topic, self._explanations = system, topic, explanations
        self._carrying = [path for path in topic.paths if "send" in path.proofs]

    def steps(self, cite: Cite) -> Iterator[Step]:
        """The steps up to the first that is not ok."""
        path = self._topic.deciding
        for step, judge in (("discovery", self._discovery), ("match", self._match), ("delivery", self._delivery)):
            at = path and path.worst
            verdict = self._trouble(path, at) if path and at and STEP_OF[at.stage] == step else judge()
            yield Step(step, verdict.status, verdict.text, *cite(verdict.frames))
            if verdict.status != "ok":
                break

    def _trouble(self, path: Path, at: Break) -> _StepResult:
        when = f"{self._system.seconds(at.start):.1f} s"
        when = f"since {when}" if at.end is None else f"{when} to {self._system.seconds(at.end):.1f} s"
        text = f"From {_who(path.writers)} to {_who(path.readers)}, {when}. {at.text}"
        if at.doubt:
            text += f" This is not certain: {at.doubt}."
        if fine := sum(status == "ok" for status in self._topic.statuses.values()):
            text += f" Data flows well on {counted(fine, 'other path')}."
        text += _see(self._explanations.of_break(at))
        return _StepResult(self._topic.statuses[path], text, (each.frame for each in at.evidence))

    def _discovery(self) -> _StepResult:
        topic = self._topic
        writers = topic.writers or [path.writer for path in self._carrying]
        readers = topic.readers or [path.reader for path in self._carrying]
        frames = [(side[0].announced or side[0].seen).frame for side in (writers, readers) if side]
        if writers and readers:
            return _StepResult("ok", f"It is written by {_who(writers)}, and read by {_who(readers)}.", frames)
        known, missing = (writers, "reader") if writers else (readers, "writer")
        text = f"It is {'written' if writers else 'read'} by {_who(known)}"
        is_told = not writers and topic.readers and knows_writers_for(self._system, topic.readers[0])
        if is_told or self._system.coverage.knows_all_for(missing, known[0].participant):
            status, text = f"no {missing}", f"{text}, and has no {missing}"
        else:
            status, text = (
                "unknown",
                f"{text}. The capture does not hold every participant's endpoints, and no {missing}",
            )
        all_writers, all_readers = self._system.topics[topic.name]
        elsewhere = all_readers if writers else all_writers
        if domains := [str(endpoint.participant.domain) for endpoint in elsewhere]:
            text += f" in this domain. There is one in domain {listed(domains)}"
        return _StepResult(status, f"{text}.{_see(self._explanations.of_missing_side(known))}", frames)

    def _match(self) -> _StepResult:
        topic = self._topic
        matching = [path for path in topic.paths if "match" in path.proofs or "send" in path.proofs]
        if matched := {reader for path in matching for reader in path.readers}:
            readers = counted(max(len(topic.readers), len(matched)), "reader")
            return _StepResult(
                "ok", f"A writer matches {len(matched)} of {readers}.", [matching[0].proofs.get("match", 0)]
            )
        if any(pairing.obstacles is None for pairing in topic.pairings):
            return _StepResult("unknown", "The capture does not hold enough of their announcements to tell.")
        reasons = [obstacle for pairing in topic.pairings for obstacle in pairing.obstacles or ()]
        if not reasons:
            return _StepResult("unknown", "The capture does not show them at the same time.")
        return _StepResult("no match", f"No pair matches: they differ in {differences(reasons)}.")

    def _delivery(self) -> _StepResult:
        topic, path = self._topic, self._topic.deciding
        assert path
        samples = sum(writer.samples for writer in topic.writers)
        passed = f"{counted(samples, 'sample')} passed the capture point"
        if not self._carrying:
            if samples:
                return _StepResult("unknown", f"{passed}, but none was seen going to {_who(path.readers)}.")
            return _StepResult(path.status, path.hidden or "They match, and no sample was sent while the capture ran.")
        text = f"{passed}."
        acknowledging = {path.reader: path.proofs["receive"] for path in self._carrying if "receive" in path.proofs}
        if acknowledging:
            text += f" {counted(len(acknowledging), 'reader')} acknowledged samples."
        fed = dict.fromkeys(path.reader for path in self._carrying)
        if silent := [reader for reader in fed if reader not in acknowledging]:
            text += f" Whether {_who(silent)} got them cannot be seen without acknowledgements."
        if unfed := [r for r in dict.fromkeys(r for path in topic.paths for r in path.readers) if r not in fed]:
            text += f" None was seen going to {_who(unfed)}."
        if path.hides_loss:
            text += " The samples are larger than the writer's shared memory, so some may be lost."
        status = "unknown" if path.hides_loss else "ok"
        return _StepResult(status, text, [self._carrying[0].proofs["send"], *list(acknowledging.values())[:1]])


def _who(endpoints: list[Endpoint]) -> str:
    """Name the first few, and count the rest without working out their names."""
    shown = [endpoint.owner for endpoint in endpoints[:3]]
    return listed([*shown, *(endpoint.hex for endpoint in endpoints[3:])])


def _see(rules: list[str]) -> str:
    return f" See {listed(rules)}." if rules else ""
