"""Calls and first samples that fail, mostly on one host and in shared memory, beside healthy look-alikes."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from lab import Host, Lab
from situations import Expected, situation

#: The discovery writer that announces readers, as the writer of a DATA after an INFO_TS, with or without an INFO_DST.
READER_ANNOUNCEMENTS = ("@th,416,32 0x000004c2", "@th,544,32 0x000004c2")


def call_node(host: Host, seconds: float, name: str, **spec: object) -> subprocess.Popen[str]:
    script, argument = Path(__file__).with_name("call_node.py"), json.dumps({"seconds": seconds, "name": name, **spec})
    return host.start(os.environ["ROS_PYTHON"], script, argument, ROS_HOME=str(host.files))


def _robot(lab: Lab, seconds: float, **driver: object) -> Host:
    """Return a host on which a driver has been running for a while."""
    robot = lab.host("robot")
    lab.sniff(robot, "--ask")
    call_node(robot, seconds, "driver", **driver)
    time.sleep(3)
    return robot


@situation
def local_call_at_once(lab: Lab) -> Expected:
    """A client calls as soon as it starts, and gives up after 2 s. Now and then, discovery is quick enough."""
    call_node(_robot(lab, 7, serve="dock"), 2, "mission", call="dock")
    return Expected("written-before-match", ("1 request of /dock",))


@situation
def local_call_before_server(lab: Lab) -> Expected:
    """A client calls once, and its server starts 3 s later."""
    robot = lab.host("robot")
    lab.sniff(robot, "--ask")
    call_node(robot, 7, "mission", call="dock")
    time.sleep(3)
    call_node(robot, 4, "driver", serve="dock")
    return Expected("written-before-match", ("1 request of /dock",))


@situation
def local_call_after_waiting(lab: Lab) -> Expected:
    """A client calls as soon as its service is there."""
    call_node(_robot(lab, 6, serve="dock"), 1, "mission", call="dock", waits=True)
    return Expected()


@situation
def local_first_call_lost(lab: Lab) -> Expected:
    """A client calls as soon as it starts, and then once a second."""
    call_node(_robot(lab, 9, serve="dock"), 4, "mission", call="dock", count=4)
    return Expected("first-samples-missed", ("1 request of /dock",))


@situation
def local_command_at_once(lab: Lab) -> Expected:
    """A script publishes one command as soon as it starts, and ends a second later."""
    call_node(_robot(lab, 6, read="cmd"), 1, "mission", write="cmd")
    return Expected("written-before-match", ("1 sample of /cmd",))


@situation
def local_command_and_exit(lab: Lab) -> Expected:
    """A script publishes one command as soon as it starts, and ends at once."""
    call_node(_robot(lab, 6, read="cmd"), 0, "mission", write="cmd", period=0)
    return Expected("first-samples-missed", ("before it had discovered /driver", "/cmd"))


@situation
def local_command_after_waiting(lab: Lab) -> Expected:
    """A script publishes one command as soon as it has a subscriber."""
    call_node(_robot(lab, 6, read="cmd"), 1, "mission", write="cmd", waits=True)
    return Expected()


def _slow_way_back(lab: Lab, **client: object) -> None:
    robot = _robot(lab, 13, serve="dock")
    call_node(robot, 9, "mission", call="dock", waits=True, after=2.5, **client)
    time.sleep(2)
    for match in READER_ANNOUNCEMENTS:
        robot.drop_input(f"udp dport 7410-7420 udp length > 300 {match}")
    time.sleep(2.5)
    robot.run("nft", "delete table inet own")


@situation
def local_reply_race(lab: Lab) -> Expected:
    """The announcement of a new client's reader is lost at first, so the server gives up its reply."""
    _slow_way_back(lab)
    return Expected("service-reply-race", ("/dock",))


@situation
def local_reply_race_retried(lab: Lab) -> Expected:
    """The announcement of a new client's reader is lost at first. The client calls again after 4 s."""
    _slow_way_back(lab, count=2, period=4)
    return Expected("service-reply-race", ("/dock",))


@situation
def local_server_blocks(lab: Lab) -> Expected:
    """A client calls as soon as its service is there, and the server's callback blocks."""
    call_node(_robot(lab, 12, serve="dock", takes=11), 8, "mission", call="dock", waits=True)
    return Expected("service-unanswered", ("/dock",))


def _two_clients(lab: Lab, period: float) -> None:
    robot = _robot(lab, 11, serve="dock", takes=0.1)
    call_node(robot, 7, "poller", call="dock", waits=True, count=round(3 / period), period=period)
    time.sleep(1)
    call_node(robot, 6, "mission", call="dock", waits=True)


@situation
def local_flood(lab: Lab) -> Expected:
    """One client calls 50 times a second, and the server answers 10. Another client calls once."""
    _two_clients(lab, 0.02)
    return Expected("service-unanswered", ("most of them from /poller",))


@situation
def local_flood_slowed(lab: Lab) -> Expected:
    """One client calls 5 times a second, and the server can answer 10. Another client calls once."""
    _two_clients(lab, 0.2)
    return Expected()


@situation
def local_server_killed_in_call(lab: Lab) -> Expected:
    """The server is killed during a call."""
    call_node(_robot(lab, 9, serve="dock", takes=0.3, dies_at=1), 12, "mission", call="dock", waits=True)
    return Expected("participant-silent", ("during the call of /mission to /dock",))


@situation
def local_server_exits_in_call(lab: Lab) -> Expected:
    """An exception ends the server during a call."""
    call_node(_robot(lab, 9, serve="dock", takes=0.3, dies_at=1, raises=True), 4, "mission", call="dock", waits=True)
    return Expected("service-unanswered", ("shut down during the call",))


def _plain_client(lab: Lab, has_header: bool) -> None:
    robot, base, script = lab.host("robot"), lab.host("base"), Path(__file__).with_name("cyclone_call.py")
    lab.capture(robot)
    # Most distributions of rmw_cyclonedds announce only the name of a type, so nothing compares the definitions.
    config = "<Compatibility><IgnoreTypeInformation>1.16</IgnoreTypeInformation></Compatibility>"
    robot.start(sys.executable, script, "serve", CYCLONEDDS_URI=config)
    base.start(sys.executable, script, "call" if has_header else "call-without-header", CYCLONEDDS_URI=config)


@situation
def request_without_header(lab: Lab) -> Expected:
    """A plain Cyclone DDS program calls a server that reads its requests as rmw_cyclonedds does."""
    _plain_client(lab, has_header=False)
    return Expected("service-rmw-mismatch", ("lack the header",))


@situation
def request_with_header(lab: Lab) -> Expected:
    """A plain Cyclone DDS program starts its requests with the header of rmw_cyclonedds."""
    _plain_client(lab, has_header=True)
    return Expected()
