"""Turns a seed into a system and its mutations."""

from itertools import combinations
from random import Random

from .kinds import Kind
from .records import SERVICE, Endpoint, Mutation, Program, System

HOSTS = ["robot", "base", "laptop"]
PROGRAMS = ["driver", "planner", "viewer", "logger"]
TOPICS = ["odom", "scan", "cmd_vel", "image", "battery", "joints", "points", "status", "map"]
SERVICES = ["dock", "reset", "calibrate"]
#: Each mix of stacks, and its weight. ROS 2 costs the most CPU time, and is in a quarter of the systems.
STACKS = {("fastdds",): 30, ("cyclone",): 27, ("cyclone", "fastdds"): 18, ("ros",): 19, ("ros", "cyclone"): 6}


def draw(seed: int, kinds: list[Kind], always_mutate: bool = False, aimed: bool = False) -> System:
    """An `aimed` draw chooses one kind first, and then a system that it fits."""
    random = Random(seed)
    system = _system(seed, random)
    kinds = [random.choice(kinds)] if aimed else kinds
    while aimed and not _targets(kinds[0], system):
        system = _system(seed, random)
    count = random.choices([0, 1, 2], [0 if always_mutate else 33, 47, 20])[0]
    possible = [kind for kind in kinds if _targets(kind, system)]
    # Another stack comes first, since it decides which settings a program has.
    for kind in sorted(random.sample(possible, min(count, len(possible))), key=lambda kind: kind.change != "stack"):
        if not (targets := _targets(kind, system)):
            continue
        program, label = random.choice(targets)
        if kind.change == "stack":
            program.stack = "ros" if program.stack == "cyclone" else "cyclone"
        others = [other for other in system.programs if other is not program]
        peer = random.choice([other for other in others if other.host != program.host] or others)
        at = round(random.uniform(5, 6), 1) if random.choice(kind.timed) else None
        system.mutations.append(Mutation(kind.name, random.choice(kind.values), program.name, peer.name, label, at))
    return system


def _system(seed: int, random: Random) -> System:
    hosts = HOSTS[: random.choices([1, 2, 3], [12, 63, 25])[0]]
    stacks = random.choices(list(STACKS), list(STACKS.values()))[0]
    count = max(len(hosts), random.choices([2, 3, 4], [60, 40, 0] if "ros" in stacks else [45, 40, 15])[0])
    programs = [
        Program(name, stacks[n % len(stacks)], hosts[n % len(hosts)], random.choice([0, 0, 0.3, 1.5]))
        for n, name in enumerate(PROGRAMS[:count])
    ]
    _add_topics(random, programs)
    _add_service(random, programs)
    alone = len(hosts) == 1
    capture_host = random.choice(hosts if alone else [*hosts, "switch"])
    capture_any = alone or (capture_host != "switch" and random.random() < 0.5)
    return System(
        seed,
        hosts,
        random.choice(["switch", "spare"] if alone else ["switch"] * 4 + ["router", "spare", "dual"]),
        random.choice([0, 0, 7, 42]),
        programs,
        capture_host,
        capture_any,
        late=random.random() < 0.25,
        sniffed=capture_any and random.random() < 0.5,
    )


def _add_topics(random: Random, programs: list[Program]) -> None:
    """Give every two programs a topic, so that the counts show it if any two fail to meet."""
    pairs = list(combinations(programs, 2))
    pairs += random.choices(pairs, k=random.randint(1, 2) if len(pairs) > 1 else random.randint(1, 3))
    for n, (label, pair) in enumerate(zip(random.sample(TOPICS, len(pairs)), pairs, strict=True)):
        writer, *readers = random.sample(pair, 2)
        if random.random() < 0.25:
            readers = [program for program in programs if program is not writer]
        latched = n == len(pairs) - 1 and random.random() < 0.3
        size = random.choice([30, 30, 200, 1000, 3000, 20_000, 70_000])
        rate = 0 if latched else random.choice([2, 5] if size > 3000 else [2, 5, 10, 10, 20])
        must_be_reliable = latched or size > 20_000  # larger best-effort samples get lost with no mutation
        reliable = must_be_reliable or random.random() < 0.7
        durability = "TRANSIENT_LOCAL" if latched else "VOLATILE"
        qos = {"reliable": reliable, "durability": durability, "depth": random.choice([1, 5, 10, 10, 100])}
        writer.endpoints.append(Endpoint("writer", label, f"rt/{label}", rate, size, dict(qos)))
        for reader in readers:
            asked = {"reliable": must_be_reliable or (reliable and random.random() < 0.85), "depth": 10}
            reader.endpoints.append(Endpoint("reader", label, f"rt/{label}", rate, size, qos | asked))


def _add_service(random: Random, programs: list[Program]) -> None:
    """A service works only within one RMW. The Cyclone program imitates rmw_cyclonedds."""
    pairs = [(a, b) for a, b in combinations(programs, 2) if a.stack == b.stack != "fastdds"]
    if pairs and random.random() < 0.7:
        label, rate = random.choice(SERVICES), random.choice([0, 1, 2])
        for role, program in zip(("client", "server"), random.sample(random.choice(pairs), 2), strict=True):
            qos = {"reliable": True, "depth": 10}
            program.endpoints.append(Endpoint(role, label, f"rt/{label}", rate, 30, qos, SERVICE))


def _targets(kind: Kind, system: System) -> list[tuple[Program, str | None]]:
    """List the programs, or their endpoints, to which a kind of mutation can apply."""
    if kind.change in ("host", "switch") and len(system.hosts) == 1 and not kind.name.startswith(("interface", "host")):
        return []
    programs = [program for program in system.programs if program.stack in kind.stacks and kind.fits(system, program)]
    if kind.role is None:
        return [(program, None) for program in programs]
    roles = {"either": ("writer", "reader"), "service": ("client", "server")}.get(kind.role, (kind.role,))
    return [(p, endpoint.label) for p in programs for endpoint in p.endpoints if endpoint.role in roles]
