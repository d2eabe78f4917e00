"""Judges what is expected of a ROS 2 service or action, in each domain that has it."""

from collections.abc import Callable

from ..common.selection import is_named
from ..common.units import duration
from ..common.wording import counted
from ..model.basics.participants import SECOND
from ..report.records import Report
from ..report.ros_records import Service
from .flow_expectations import FlowJudge
from .outcomes import MET, Verdict, failed, gravest, unseen

#: The outcomes of a call or a goal that its server answered as it should. A client may cancel its own goal.
_GOOD = ("answered", "succeeded", "canceled")


class ServiceJudge:
    def __init__(self, report: Report, flows: FlowJudge) -> None:
        self._report, self._flows = report, flows

    def _each(self, name: str, judge: Callable[[Service], Verdict]) -> Verdict:
        if services := [service for service in self._report.services if is_named(name, service.name)]:
            return gravest(map(judge, services))
        return self._flows.absent("service or action", name, [service.name for service in self._report.services])

    def served(self, name: str) -> Verdict:
        return self._each(name, self._has_server)

    def answered(self, name: str, within: float | None = None) -> Verdict:
        return self._each(name, lambda service: self._answers(service, within))

    def _has_server(self, service: Service) -> Verdict:
        return MET if service.servers else self._flows.absent("server of", service.name, [])

    def _answers(self, service: Service, within: float | None) -> Verdict:
        noun = "goal" if service.kind == "action" else "call"
        if within is not None and service.slowest is not None and service.slowest > within:
            return failed(f"The slowest {noun} of {service.name} took {duration(service.slowest * SECOND)}.")
        if service.status == "unknown":
            return unseen(f"The capture may not show every {noun} of {service.name}, or its end.")
        for outcome, count in service.outcomes.items():
            if count and outcome not in (*_GOOD, "pending"):
                return failed(f"{service.name} has {counted(service.calls, noun)}: {count:,} {outcome}.")
        if not service.servers:
            return self._has_server(service)
        if within is not None:
            end = self._report.capture.duration
            if late := [call for call in service.recent if call.outcome == "pending" and end - call.start > within]:
                return failed(f"The {noun} of {service.name} at {late[0].start:.1f} s still waits at {end:.1f} s.")
        if not any(map(service.outcomes.get, _GOOD)):
            return Verdict("undecided", f"No {noun} of {service.name} ended in the capture. To decide it, make one.")
        return MET
