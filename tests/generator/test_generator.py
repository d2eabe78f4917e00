"""The generator's drawing, oracle and scoring. The runs here are written out, and start no program."""

import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "tools/record"))

from generator import profiles
from generator.drawing import draw
from generator.kinds import KINDS
from generator.oracle import pairs_of, starved
from generator.records import Endpoint, Log, Mutation, Program, System, Truth
from generator.scoring import score, totals
from generator.visibility import Packet, read_packets, why_hidden

from rtpslens import wire
from rtpslens.capture import pcapng
from simulation import ip_frame

DEVELOPMENT = [kind for kind in KINDS.values() if not kind.set_aside]
WRITER, READER = "aa" * 12 + "00000103", "bb" * 12 + "00000104"
TIMES = range(0, 17_500, 500)


def test_a_seed_draws_one_system():
    assert draw(7, DEVELOPMENT) == draw(7, DEVELOPMENT) != draw(8, DEVELOPMENT)


def test_a_kind_that_does_not_fit_a_system_is_left_out():
    systems = [draw(seed, [KINDS["node:silent"]], always_mutate=True) for seed in range(30)]
    has_ros_writer = [
        any(p.stack == "ros" and e.role == "writer" for p in s.programs for e in p.endpoints) for s in systems
    ]
    assert [len(system.mutations) for system in systems] == has_ros_writer and len(set(has_ros_writer)) == 2


def test_drawn_systems_have_the_stated_mix():
    systems = [draw(seed, DEVELOPMENT) for seed in range(300)]
    assert 80 < sum(not system.mutations for system in systems) < 120
    assert 55 < sum(any(program.stack == "ros" for program in system.programs) for system in systems) < 95
    assert 0.15 < 1 - len(DEVELOPMENT) / len(KINDS) < 0.25
    for system in systems:
        assert {program.host for program in system.programs} == set(system.hosts)
        for mutation in system.mutations:
            assert not KINDS[mutation.kind].set_aside
            assert system.program(mutation.program).stack in KINDS[mutation.kind].stacks


def test_an_aimed_draw_finds_a_system_for_every_kind():
    systems = [draw(1, [kind], always_mutate=True, aimed=True) for kind in KINDS.values()]
    assert [mutation.kind for system in systems for mutation in system.mutations] == list(KINDS)


def test_only_a_mutation_gives_a_service_two_rmws():
    systems = [draw(seed, [KINDS["service:rmw"]], aimed=True) for seed in range(100)]
    stacks = [{p.stack for p in system.programs for e in p.endpoints if e.is_service} for system in systems]
    assert [len(each) - 1 for each in stacks] == [len(system.mutations) for system in systems]
    assert {system.sniffed for system in systems if not system.mutations} == {False, True}


def test_settings_nest_by_their_paths():
    tree = ElementTree.fromstring(profiles.xml({"A/B": "1", "A/C/D": "<E/>", "A/F@max": "2"}))
    assert (tree.findtext("B"), tree.find("C/D")[0].tag, tree.find("F").get("max")) == ("1", "E", "2")


def run(kind="firewall:udp-in", until=5500, reliable=True, capture_host="base"):
    """A writer on robot that writes to the end, and a reader on base that takes its samples `until` some time."""
    programs = [
        Program(role, "cyclone", host, 0, [Endpoint(role, "scan", "rt/scan", 2, 30, {"reliable": reliable})])
        for role, host in (("writer", "robot"), ("reader", "base"))
    ]
    system = System(1, ["robot", "base"], "switch", 0, programs, capture_host, False, True)
    system.mutations = [Mutation(kind, "", "reader", "writer", None, 5.5)]
    logs = {
        "writer": Log({"scan": [WRITER]}, wrote={"scan": list(TIMES)}),
        "reader": Log({"scan": [READER]}, took={"scan": [(at, at + 1) for at in TIMES if at < until]}),
    }
    return Truth(system, end=17_500, addresses={"robot": "10.0.0.1", "base": "10.0.0.2"}, logs=logs)


@pytest.mark.parametrize(("until", "fate"), [(20_000, "healthy"), (14_000, "impaired"), (5500, "dead"), (0, "dead")])
def test_the_counts_decide_a_fate(until, fate):
    assert [pair.fate for pair in pairs_of(run(until=until))] == [fate]


def test_a_clean_exit_is_no_fault():
    truth = run("signal:SIGINT")
    truth.logs["reader"].left = 5600
    assert [pair.fate for pair in pairs_of(truth)] == ["healthy"]


@pytest.mark.parametrize(("kind", "expected"), [("firewall:udp-in", True), ("signal:SIGCONT", False)])
def test_a_stall_with_no_signal_is_starvation(kind, expected):
    truth = run(kind)
    truth.logs["reader"].stalls.append((5500, 8500))
    assert starved(truth) is expected


def calls(answered, replied):
    """A client that calls to the end. Its server answers some of the calls, and the client gets some of the replies."""
    truth = run("switch:loss")
    for program, role in zip(truth.system.programs, ("client", "server"), strict=True):
        program.endpoints[0].role = role
    truth.logs["reader"] = Log({"scan": [READER]}, wrote={"scan": list(answered)})
    truth.logs["writer"].took = {"scan": [(at, at + 1) for at in replied]}
    return truth


@pytest.mark.parametrize(
    ("answered", "replied", "fate", "true_rules"),
    [
        (TIMES, TIMES, "healthy", []),
        (TIMES, TIMES[1:], "impaired", ["service-reply-race"]),
        (TIMES, TIMES[:4], "dead", []),
        (TIMES[:4], TIMES[:4], "dead", ["service-unanswered"]),
    ],
)
def test_both_logs_decide_what_is_true_of_a_service(answered, replied, fate, true_rules):
    truth = calls(answered, replied)
    assert [pair.fate for pair in pairs_of(truth)] == [fate]
    rules = ["service-reply-race", "service-unanswered"]
    assert scored(truth, rules).wrong_causes == set(rules) - set(true_rules)


def test_a_dead_service_must_not_be_ok():
    assert scored(calls(TIMES, []), [], "ok").called_ok == {"scan"}


def test_a_capture_by_rtpslens_is_read_too():
    frame = ip_frame("10.0.0.1", "10.0.0.2", 17, b"mark")
    blocks = pcapng.section() + pcapng.interface(1) + pcapng.interface(101) + pcapng.statistics(0, 0, 0)
    blocks += pcapng.packet(0, 10**9, frame) + pcapng.packet(1, 2 * 10**9, frame[14:])
    assert read_packets(blocks, run()) == [Packet(time, "10.0.0.2", frame[14:]) for time in (1000, 2000)]


def traffic(samples_until, acknowledged_until):
    writer, reader = bytes.fromhex(WRITER), bytes.fromhex(READER)
    ids = {"reader_id": reader[12:], "writer_id": writer[12:], "count": 1}
    for number, at in enumerate(TIMES, 1):
        heartbeat = wire.Submessage(wire.Kind.HEARTBEAT, 1, ids | {"first_sn": 1, "last_sn": number})
        sample = b"@scan@%d;" % at if at < samples_until else b""
        yield Packet(at, "10.0.0.2", wire.build_message(writer[:12], b"\1\x10", [heartbeat]) + sample)
        acknack = b"\x06\x01\x18\x00" + reader[12:] + writer[12:] + bytes(4) + number.to_bytes(4, "little") + bytes(8)
        answer = b"\x0e\x01\x0c\x00" + writer[:12] + acknack if at < acknowledged_until else b""
        yield Packet(at, "10.0.0.1", wire.build_message(reader[:12], b"\1\x10", []) + answer)


@pytest.mark.parametrize(
    ("truth", "samples_until", "acknowledged_until", "reason"),
    [
        (run(), 20_000, 5500, None),
        (run(reliable=False), 5500, 0, None),
        (run(reliable=False), 20_000, 0, "best effort, lost past the capture point"),
        (run(), 20_000, 20_000, "the reader acknowledges what its program never gets"),
        (run(capture_host="laptop"), 0, 0, "their traffic does not pass the capture point"),
        (run(until=0), 0, 0, "dead before the capture began"),
    ],
)
def test_what_the_packets_show(truth, samples_until, acknowledged_until, reason):
    (pair,) = pairs_of(truth)
    assert why_hidden(pair, truth, list(traffic(samples_until, acknowledged_until))) == reason


def scored(truth, rules, status="failed", severity="error"):
    about = {"severity": severity, "subjects": [READER], "message": "", "details": [], "effects": []}
    report = SimpleNamespace(
        findings=[SimpleNamespace(rule=rule, **about) for rule in rules],
        topics=[SimpleNamespace(status=status, readers=[READER])],
        services=[SimpleNamespace(status=status, name="/scan")],
    )
    pairs = list(pairs_of(truth))
    return score(truth, pairs, [(pair, None) for pair in pairs if pair.fate == "dead"], report)


@pytest.mark.parametrize(
    ("rules", "options", "verdict"),
    [
        (["unreachable-locator"], {}, "right"),
        (["path-broken"], {}, "honest"),
        (["reader-stalled"], {}, "honest"),
        (["unreachable-locator"], {"severity": "info"}, "silent"),
        (["unreachable-locator", "qos-incompatible"], {}, "wrong"),
        (["topic-stopped"], {}, "wrong"),  # the writer's own count goes on
        (["unreachable-locator"], {"status": "ok"}, "wrong"),
    ],
)
def test_verdicts(rules, options, verdict):
    assert scored(run(), rules, **options).verdict == verdict


def test_totals():
    healthy = run(until=20_000)
    scores = [scored(run(), []), scored(run(), ["unreachable-locator", "type-mismatch"])]
    scores += [scored(healthy, []), scored(healthy, ["unreachable-locator"]), scored(healthy, [], "ok")]
    criteria = list(totals(scores))[-3:]
    assert [line.split(": ")[1].split(" (")[0] for line in criteria] == ["1 of 2", "1 of 3", "1 of 2"]
