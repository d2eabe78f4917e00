"""Nodes that are not spun, too slow or not active, beside healthy look-alikes, recorded with `--ask-nodes`."""

import time

from calls import call_node
from lab import Lab
from silences import sniffed_hosts
from situations import Expected, situation

SECONDS = 14
STEADY = {"write": "cmd", "count": 24, "period": 0.5, "waits": True}


@situation
def subscriber_not_spun(lab: Lab) -> Expected:
    """A node on another host subscribes and is never spun. Its publisher is not spun either, and has no need to be."""
    robot, base = sniffed_hosts(lab, "--ask-nodes")
    call_node(robot, SECONDS, "motors", read="cmd", sleeps=True)
    call_node(base, SECONDS, "teleop", sleeps=True, **STEADY)
    return Expected("node-not-spinning", ("/motors", "samples of /cmd"))


@situation
def subscriber_spun(lab: Lab) -> Expected:
    """A subscriber is spun, and its publisher is not."""
    robot, base = sniffed_hosts(lab, "--ask-nodes")
    call_node(robot, SECONDS, "motors", read="cmd")
    call_node(base, SECONDS, "teleop", sleeps=True, **STEADY)
    return Expected(working=("rt/cmd",))


@situation
def subscriber_not_spun_elsewhere(lab: Lab) -> Expected:
    """A subscriber is never spun. It shares another host with its publisher, so the capture lacks their samples."""
    robot, _ = sniffed_hosts(lab, "--ask-nodes")
    call_node(robot, SECONDS, "motors", read="cmd", sleeps=True)
    call_node(robot, SECONDS, "teleop", **STEADY)
    return Expected("node-not-spinning", ("/motors", "waits for samples of /cmd"))


@situation
def subscriber_blocks_later(lab: Lab) -> Expected:
    """A subscriber's tenth callback never returns."""
    robot, base = sniffed_hosts(lab, "--ask-nodes")
    call_node(robot, SECONDS, "motors", read="cmd", blocks_at=10)
    call_node(base, SECONDS, "teleop", **STEADY)
    return Expected("node-not-spinning", ("/motors", "samples of /cmd"))


def _busy(lab: Lab, takes: float, period: float, delay: int = 0) -> None:
    robot, base = sniffed_hosts(lab, "--ask-nodes")
    if delay:
        lab.delay(robot, delay)
    call_node(robot, SECONDS, "detector", read="cmd", takes=takes)
    call_node(base, SECONDS, "camera", write="cmd", count=round(11 / period), period=period, waits=True)


@situation
def subscriber_too_slow(lab: Lab) -> Expected:
    """A callback takes 0.3 s, and samples come every 0.1 s."""
    _busy(lab, 0.3, 0.1)
    return Expected("callbacks-slow", ("/detector", "/cmd every 10"))


@situation
def subscriber_slow_enough(lab: Lab) -> Expected:
    """A callback takes 0.4 s, and samples come every 0.5 s."""
    _busy(lab, 0.4, 0.5)
    return Expected()


@situation
def subscriber_far_away(lab: Lab) -> Expected:
    """A quick subscriber is behind a link with a round trip of 0.3 s, and samples come every 0.1 s."""
    _busy(lab, 0, 0.1, delay=150)
    return Expected()


@situation
def server_not_spun(lab: Lab) -> Expected:
    """A server is never spun. Its client runs on the same host, so the calls go through shared memory."""
    _, base = sniffed_hosts(lab, "--ask-nodes")
    call_node(base, SECONDS, "dock", serve="dock", sleeps=True)
    time.sleep(2)
    call_node(base, SECONDS - 2, "mission", call="dock", count=3, waits=True, after=2)
    return Expected("node-not-spinning", ("/dock", "requests of /dock"))


@situation
def client_not_spun(lab: Lab) -> Expected:
    """A client calls, and waits for the reply without spinning."""
    robot, base = sniffed_hosts(lab, "--ask-nodes")
    call_node(robot, SECONDS, "dock", serve="dock")
    call_node(base, SECONDS, "mission", call="dock", waits=True, after=2, sleeps=True)
    return Expected("node-not-spinning", ("/mission", "replies of /dock"))


def _managed(lab: Lab, **driver: object) -> None:
    robot, base = sniffed_hosts(lab, "--ask-nodes")
    call_node(robot, SECONDS, "lidar", **driver)
    call_node(base, SECONDS, "viewer", read="cmd")


@situation
def asked_node_unconfigured(lab: Lab) -> Expected:
    """A lifecycle node is never configured."""
    _managed(lab, transitions=[])
    return Expected("lifecycle-inactive", ("/lidar", "is unconfigured"))


@situation
def asked_node_activates_itself(lab: Lab) -> Expected:
    """A lifecycle node configures itself after 3 s, and activates itself after 6 s. No packet shows either."""
    _managed(lab, transitions=["configure", "activate"], transition_after=3, write="cmd", count=0)
    return Expected()
