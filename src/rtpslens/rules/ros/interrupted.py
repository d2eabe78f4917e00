"""Says which call a server was answering when it fell silent."""

from ...common.units import duration
from ...model import Evidence, Participant, System
from ...model.breaks.calls import interrupted_call
from ..base import Problem


def with_interrupted_call(system: System, participant: Participant, problem: Problem) -> Problem:
    if found := interrupted_call(system, participant):
        service, call = found
        what = f"{'the goal' if call.kind == 'action' else 'the call'} of {system.ros.owner(call.client) or 'a client'}"
        if (delay := call.start.time - participant.last.time) <= 0:
            problem.message += f" It stopped during {what} to {service.name}."
        else:
            problem.message += f" It stopped during {what} to {service.name}, or up to {duration(delay)} before it."
        problem.message += " The capture holds no answer to that."
        problem.frames = [*problem.frames, Evidence(call.start.frame, "the request that has no answer")]
    return problem
