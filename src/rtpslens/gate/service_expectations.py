"""Judges what is expected of a ROS 2 service or action, in each domain that has it."""

from collections import Counter
from collections.abc import Callable

from ..common.selection import is_named
from ..common.units import duration
from ..common.wording import counted
from ..model.basics.participants import SECOND
from ..report.ros_records import Service
from .flow_expectations import FlowJudge
from .outcomes import MET, Judgement, failed, gravest, unseen
from .run import Run

#: The outcomes of a call or a goal that its server answered as it should. A client may cancel its own goal.
_GOOD = ("answered", "succeeded", "canceled")


def successes(service: Service) -> int:
    return service.outcomes.get("answered", 0) + service.outcomes.get("succeeded", 0)


def noun_of(service: Service) -> str:
    return "goal" if service.kind == "action" else "call"


def failures(
    run: Run, service: Service, within: float | None, counts: Callable[[str | None], bool] = lambda client: True
) -> Judgement:
    """Judge whether any call or goal went wrong, or took more than `within` seconds.

    One that the shutdown cut short does not count, and neither does one of a client that `counts` rejects.
    """
    noun, end = noun_of(service), run.end(service.domain)
    running_until = run.system.seconds(end.of_flows)
    if within is not None and service.slowest is not None and service.slowest > within:
        return failed(f"The slowest {noun} of {service.name} took {duration(service.slowest * SECOND)}.")
    excused = Counter(
        call.outcome
        for call in service.recent
        if call.start + (call.duration or 0) > running_until or not counts(call.client)
    )
    for outcome, count in service.outcomes.items():
        if count > excused[outcome] and outcome not in (*_GOOD, "pending"):
            return failed(f"{service.name} has {counted(service.calls, noun)}: {count:,} {outcome}.")
    call = next((call for call in service.recent if call.outcome == "pending" and counts(call.client)), None)
    if call and (_is_unanswered(run, service) or (within is not None and running_until - call.start > within)):
        start, until = f"{call.start:.1f} s (frame {call.frames[0]})", run.system.seconds(end.time)
        return failed(f"The {noun} of {service.name} at {start} still waits at {until:.1f} s.")
    return MET


def _is_unanswered(run: Run, service: Service) -> bool:
    """Whether a finding proves that the server took a request and never replied. Such a goal stays `pending`."""
    proved = (found for found in run.report.findings if found.rule == "service-unanswered" and not found.doubt)
    return any(run.endpoints(found.subjects, topic) for found in proved for topic in service.topics)


class ServiceJudge:
    def __init__(self, run: Run, flows: FlowJudge) -> None:
        self._run, self._flows = run, flows

    def _each(self, name: str, judge: Callable[[Service], Judgement]) -> Judgement:
        known = self._run.report.services
        if services := [service for service in known if is_named(name, service.name)]:
            return gravest(map(judge, services))
        return self._flows.absent("service or action", name, [service.name for service in known])

    def served(self, name: str) -> Judgement:
        return self._each(name, self._has_server)

    def answered(self, name: str, within: float | None = None) -> Judgement:
        return self._each(name, lambda service: self._answers(service, within))

    def _has_server(self, service: Service) -> Judgement:
        return MET if service.servers else self._flows.absent("server of", service.name, [])

    def _answers(self, service: Service, within: float | None) -> Judgement:
        noun, is_slow = noun_of(service), within is not None and (service.slowest or 0) > within
        if service.status == "unknown" and not is_slow:
            return unseen(f"The capture may not show every {noun} of {service.name}, or its end.")
        if (verdict := gravest([failures(self._run, service, within), self._has_server(service)])) != MET:
            return verdict
        if not any(map(service.outcomes.get, _GOOD)):
            return Judgement("undecided", f"No {noun} of {service.name} ended in the capture. To decide it, make one.")
        return MET
