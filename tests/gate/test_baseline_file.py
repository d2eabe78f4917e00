"""Whatever `--update` writes can be read back."""

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict

from recordings import CAPTURES
from rtpslens.gate.accepted import Accepted
from rtpslens.gate.baseline import Baseline, baseline_text, read_baseline
from rtpslens.gate.behaviour import Behaviour, NodeEntry, ServiceEntry, TopicEntry
from rtpslens.gate.definitions import Definition
from rtpslens.gate.roles import DEFAULT_QOS, EndpointSpec, Role, sorted_endpoints
from rtpslens.wire import Qos

TEXT = st.binary(max_size=8).map(lambda raw: raw.decode(errors="replace")) | st.text(max_size=5)
NUMBER = st.none() | st.floats(1e-9, 1e15)
DOMAIN = st.none() | st.integers(0, 2**32 - 1)
FLAG = st.booleans()


def several(strategy):
    return st.lists(strategy, max_size=2).map(tuple)


def policies(qos):
    """The wire has no duration that is infinite or no number, since it gives None for the first."""
    given = {name: value for name, value in asdict(qos).items() if not isinstance(value, float) or abs(value) < 2**32}
    return tuple((name, value) for name, value in given.items() if value != DEFAULT_QOS[name])


QOS = st.from_type(Qos).map(policies)
ENDPOINT = st.builds(EndpointSpec, st.sampled_from(["writer", "reader"]), TEXT, TEXT, QOS)
NODES = several(TEXT).map(sorted).map(tuple)
ENDPOINTS = several(ENDPOINT).map(sorted_endpoints)
ROLE = st.builds(
    Role, NODES, st.none() | TEXT.filter(bool), TEXT.filter(bool), DOMAIN, TEXT, FLAG, FLAG, FLAG, ENDPOINTS
)
BEHAVIOUR = st.builds(
    Behaviour,
    FLAG,
    NUMBER,
    NUMBER,
    several(st.builds(NodeEntry, TEXT, DOMAIN, st.integers(1, 9), st.sampled_from([None, "active"]))),
    several(st.builds(TopicEntry, TEXT, DOMAIN, st.none() | TEXT, NUMBER, FLAG, FLAG, st.sampled_from([None, 2.5]))),
    several(st.builds(ServiceEntry, TEXT, DOMAIN, NUMBER, FLAG)),
)
ACCEPTED = st.builds(Accepted, TEXT, st.just("warning"), several(TEXT))
DEFINITION = st.builds(Definition, TEXT.filter(bool), TEXT.filter(bool), several(TEXT))


@given(role=ROLE, accepted=ACCEPTED, definition=DEFINITION, behaviour=BEHAVIOUR)
def test_any_baseline_reads_back_whole(tmp_path, role, accepted, definition, behaviour):
    baseline = Baseline([[[role]]], [accepted], [definition], behaviour)
    (tmp_path / "b.toml").write_text(baseline_text(baseline), encoding="utf-8")
    assert read_baseline(tmp_path / "b.toml") == baseline


def test_each_vendor_s_recordings_pass_their_own_baselines(run):
    for folder in ("vendors", "interop"):
        for update in (["--update"], []):
            result = run("check", CAPTURES / folder, "--baseline", f"{folder}/", "--fail-on", "warning", *update)
            assert result.exit_code == 0, result.stdout
