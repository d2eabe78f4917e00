"""What differs between two topologies."""

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from rtpslens.gate.baseline import Baseline, baseline_text
from rtpslens.gate.changes import changes
from rtpslens.gate.roles import EndpointSpec, Role, sorted_endpoints
from rtpslens.wire import ros


def role(name=None, topics=("t",), durability="volatile"):
    ports = tuple(
        EndpointSpec("writer", topic, "T", (("reliability", "reliable"), ("durability", durability)))
        for topic in topics
    )
    return Role((), name, "Cyclone DDS", 0, "", False, False, False, ports)


ROLES = st.builds(role, st.sampled_from([None, "a", 'q"\\\n\x7f\U0001f916']), st.sampled_from([("t",), ("t", "u"), ()]))
SHAPES = st.lists(st.lists(st.lists(ROLES, min_size=1, max_size=3), min_size=1, max_size=3), min_size=1, max_size=4)


@given(SHAPES, st.randoms())
def test_the_order_of_start_is_no_change(shape, random):
    shuffled = [
        [random.sample(p, len(p)) for p in random.sample(host, len(host))] for host in random.sample(shape, len(shape))
    ]
    assert changes(shape, shuffled) == []
    assert baseline_text(Baseline(shape, [])) == baseline_text(Baseline(shuffled, []))


@given(SHAPES, SHAPES)
def test_shapes_that_differ_never_pass(old, new):
    assert bool(changes(old, new)) == (baseline_text(Baseline(old, [])) != baseline_text(Baseline(new, [])))


def test_one_change_among_many_alike_is_named_once():
    fleet = [[[role()] for _ in range(10)] for _ in range(50)]
    changed = [*fleet[:20], [[role(durability="transient")], *fleet[0][1:]], *fleet[21:]]
    assert [c.message for c in changes(fleet, changed)] == ["the writer of t changed from volatile to transient"]
    assert [c.kind for c in changes(fleet, [fleet[0][1:], [[role()], *fleet[1]], *fleet[2:]])] == ["host"]
    grown = [[[role(topics=("t", "u"))], *fleet[0][1:]], *fleet[1:]]
    assert [c.message for c in changes(fleet, grown)] == ["there is a new writer of u"]


def test_a_process_that_splits():
    a, b = role("planner"), role("mapper")
    assert [c.message for c in changes([[[a, b]]], [[[a], [b]]])] in (
        ["planner no longer shares a process with mapper"],
        ["mapper no longer shares a process with planner"],
    )


def process(**nodes):
    """Each node has a list of (kind, topic)."""
    qos = (("reliability", "reliable"), ("durability", "volatile"))
    specs = [EndpointSpec(kind, topic, "T", qos, f"/{node}") for node, own in nodes.items() for kind, topic in own]
    names = tuple(sorted(f"/{node}" for node in nodes))
    return [Role(names, None, "Fast DDS", 0, "", False, False, False, sorted_endpoints(specs))]


def messages(old, new):
    return [change.message for change in changes([old], [new])]


def server(name):
    return list(zip(("reader", "writer"), ros.service_topics(name), strict=True))


def test_a_service_and_an_action_are_one_change_each():
    action = [*server("/go/_action/send_goal"), *server("/go/_action/get_result"), ("writer", "rt/go/_action/status")]
    assert messages([process(a=server("/reset"))], [process(a=action)]) == [
        "the server of /reset is gone (in /a)",
        "there is a new action server of /go (in /a)",
    ]


def test_a_node_that_moves_to_another_process_keeps_its_endpoints():
    a, b, c, d = ([("writer", f"rt/{name}")] for name in "abcd")
    assert messages([process(a=a, b=b, d=d), process(c=c)], [process(a=a, d=d), process(b=b, c=c)]) == [
        "/b no longer shares a process with /a and /d, and now shares a process with /c"
    ]


def test_one_that_leaves_its_domain_is_graver_than_all_moving_together():
    old = [role("a"), role("b")]
    moved = [replace(each, domain=5) for each in old]
    (alone,), (together,) = changes([[old]], [[[old[0], moved[1]]]]), changes([[old]], [[moved]])
    assert (alone.message, together.message) == tuple(
        f"{who} moved from domain 0 to domain 5" for who in ("b", "everyone")
    )
    assert alone.weight > together.weight


NODES = st.dictionaries(
    st.sampled_from("abc"),
    st.lists(st.tuples(st.just("writer"), st.sampled_from(["rt/x", "rt/y"])), max_size=2),
    min_size=1,
)
ROS_SHAPES = st.lists(
    st.lists(NODES.map(lambda nodes: process(**nodes)), min_size=1, max_size=2), min_size=1, max_size=2
)


@given(ROS_SHAPES, ROS_SHAPES)
def test_ros_shapes_that_differ_never_pass(old, new):
    def plain(shape):
        return sorted(sorted((r.nodes, [e.topic for e in r.endpoints]) for (r,) in host) for host in shape)

    assert bool(changes(old, new)) == (plain(old) != plain(new))
