"""A process ended, and the same program started again on the same host.

**On the wire.** Every participant of a process falls silent or is disposed. Then another process on that host
announces the same ROS 2 nodes, the same name or the same endpoints. The old one counts as gone once it has missed two
announcements, or once the new one holds its port.

**Why it matters.** Until the old lease runs out, peers list a ghost and keep sending to it. Data has a gap.

**Not reported.** Two that are alive together, a new participant in the same process (that is
`participant-id-reused`), the `ros2` command, a reused port alone.

**Severity.** Info. Warning if it happens more than once with no disposal.

**Fix.** Find why the process ends. Shut down cleanly, so that peers get a disposal.
"""

from collections.abc import Hashable, Iterator

from ...common.units import duration
from ...common.wording import counted, listed
from ...model import Participant, System
from ...wire import ros
from ..base import Problem, first_frames, grouped

#: How many earlier processes of one program are tried as the one that a new process replaces.
_LOOK_BACK = 64


def _endpoints(participant: Participant) -> frozenset[tuple[str, str | None]]:
    return frozenset(
        (e.kind, e.topic) for e in participant.endpoints.values() if e.topic and e.topic not in ros.COMMON_TOPICS
    )


def _program(participant: Participant) -> Hashable:
    identity = tuple(participant.nodes) or participant.own_name or _endpoints(participant)
    return (participant.domain, identity) if identity and not participant.is_tool else None


def _is_replaced(system: System, old: Participant, new: Participant) -> bool:
    process = system.process_of.get(old)
    if process is None and old.vendor_id != new.vendor_id:
        return False
    start = successor.participants[0] if (successor := system.process_of.get(new)) else new
    if old.prefix == new.prefix or not all(
        participant.precedes(start) for participant in reversed(process.participants if process else [old])
    ):
        return False
    if old.disposed:  # tools and tests end cleanly all the time, so only the very same endpoints make it a restart
        return process is not None and bool(_endpoints(old)) and _endpoints(old) == _endpoints(new)
    took_port = any(locator in new.locators for locator in old.locators if locator.ip)
    missed = old.last.time + 2 * old.period
    silent = system.window.silence(old) > 2 * old.period and system.would_be_heard(old, missed)
    return took_port or old.state == "expired" or silent


def check(system: System) -> Iterator[Problem]:
    for host in system.hosts:
        chains: list[list[Participant]] = []
        for participants in grouped(host.participants, _program):
            runs: list[list[Participant]] = []
            for participant in participants:
                run = next(
                    (run for run in reversed(runs[-_LOOK_BACK:]) if _is_replaced(system, run[-1], participant)), None
                )
                if run is None:
                    runs.append([participant])
                else:
                    run.append(participant)
            chains += [run for run in runs if len(run) > 1]
        # The participants of one process restart together, and that is one finding.
        for alike in grouped(
            chains, lambda chain: tuple(system.process_of.get(participant, participant) for participant in chain)
        ):
            yield _problem(system, alike)


def _problem(system: System, chains: list[list[Participant]]) -> Problem:
    chain = chains[0]
    old, new = chain[-2:]
    crashes = sum(not participant.disposed for participant in chain[:-1])
    pids = [process.label for participant in (old, new) if (process := system.process_of.get(participant))]
    message = f"{listed(c[-2].label for c in chains)} on {system.place_of(old)}"
    message += " was disposed" if old.disposed else " fell silent with no disposal"
    message += f" at {system.seconds(old.last.time):.1f} s, and {duration(max(new.seen.time - old.last.time, 0))} later"
    message += f" a new process took its place as {new.prefix.hex()}"
    message += f" ({pids[0]}, then {pids[1]})." if len(pids) == 2 else "."
    if len(chain) > 2:
        message += f" It restarted {counted(len(chain) - 1, 'time')} in all."
    fix = "Find why the process ends. Shut it down cleanly, so that peers get a disposal and keep no ghost of it."
    return Problem(
        "warning" if crashes > 1 else "info",
        [participant for c in chains for participant in c],
        [old.last.frame, *first_frames(reversed(chain))],
        message,
        fix if crashes else "None is needed if the restart was meant.",
        culprits=[participant for c in chains for participant in c[:-1] if not participant.disposed],
    )
