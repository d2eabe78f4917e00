"""A process ended, and the same program started again on the same host.

**On the wire.** Every participant of a process falls silent or is disposed. Then another process on that host
announces the same ROS 2 nodes, the same name or the same endpoints. The old one counts as gone once it has missed two
announcements, or once a new one holds its port.

**Why it matters.** Until the old lease runs out, peers still list the old process and keep sending to it. Data has a
gap.

**Not reported.** Two that are alive together, a new participant in the same process (that is
`participant-id-reused`), the `ros2` command, a reused port alone.

**Severity.** Info. Warning if it happens more than once with no disposal.

**Fix.** Find why the process ends. Shut down cleanly, so that peers get a disposal.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import counted
from ...model import Evidence, Participant, System
from ...model.breaks.base import announcements
from ...model.contrasts.restarts import restart_chains
from ..base import UNDELIVERED, Cause, Problem, labels_of
from ..ros.interrupted import with_interrupted_call


def check(system: System) -> Iterator[Problem]:
    # The participants of one process restart together, and that is one finding.
    for chains in grouped(
        restart_chains(system), lambda chain: tuple(system.process_of.get(each, each) for each in chain)
    ):
        yield _problem(system, chains)


def _problem(system: System, chains: list[list[Participant]]) -> Problem:
    chain = chains[0]
    old, new = chain[-2:]
    crashes = sum(not participant.disposed for participant in chain[:-1])
    pids = [process.label for participant in (old, new) if (process := system.process_of.get(participant))]
    message = (
        f"{labels_of(each[-2] for each in chains)} on {system.place_of(old)}"
        f" {'was disposed' if old.disposed else 'fell silent with no disposal'} at {system.seconds(old.last.time):.1f}"
        f" s, and {duration(max(new.seen.time - old.last.time, 0))} later a new process took its place as"
        f" {new.prefix.hex()}"
    )
    message += f" ({', then '.join(pids)})." if len(pids) == 2 else "."
    if len(chain) > 2:
        message += f" It restarted {counted(len(chain) - 1, 'time')} in all."
    fix = "Find why the process ends. Shut it down cleanly, so that peers get a disposal and keep no ghost of it."
    crashed = [participant for each in chains for participant in each[:-1] if not participant.disposed]
    processes = dict.fromkeys(filter(None, map(system.process_of.get, crashed)))
    services = [participant for process in processes for participant in process.participants if participant.is_service]
    problem = Problem(
        "warning" if crashes > 1 else "info",
        [participant for each in chains for participant in each],
        [Evidence(old.last.frame, "the last packet of the old process", "silence"), *announcements(reversed(chain))],
        message,
        fix if crashes else "None is needed if the restart was meant.",
        start=chain[0].last.time,
        end=new.seen.time,
        culprits=[*crashed, *services],
    )
    return problem if old.disposed else with_interrupted_call(system, old, problem)


RULE = Cause("process-restarted", __doc__, check, ("silent", "ceased", "unanswered", *UNDELIVERED), stands_alone=True)
