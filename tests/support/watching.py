"""Runs the watch over recorded and simulated traffic."""

import io

from recordings import pcap
from rtpslens.capture import source_of
from rtpslens.gate.settings import Settings
from rtpslens.watch.watcher import Watcher
from simulation import Network

WRITER, READER = 0x103, 0x104


def watched(capture, settings=None, say=print, **parts):
    """Return the events of a path or of a simulated network. `parts` may be the watcher's `saver` and `metrics`."""
    watcher, events = Watcher(settings or Settings(), say=say), []
    vars(watcher).update(parts)
    watcher.run(
        [source_of(io.BytesIO(pcap(capture.capture())) if isinstance(capture, Network) else capture)], events.append
    )
    return events


def faults(events, state="begins"):
    return [event for event in events if event.state == state and not event.rule.startswith("node-")]


def sensor(seconds, stalls=(), dies=None):
    """A network in which `lidar` sends `scan` to `viewer` at 10 Hz, but not during each (start, length) of `stalls`."""
    network = Network()
    lidar = network.participant("10.0.0.1", name="lidar").announce(0, 0.1).live(0.5, dies or seconds, 2)
    viewer = network.participant("10.0.0.2", name="viewer").announce(0, 0.1).live(0.7, seconds, 2)
    viewer.announce(*range(1, seconds, 3), to=lidar)  # as Fast DDS does, to each peer
    lidar.endpoint(0.2, WRITER, "scan", to=viewer, reliable=False)
    viewer.endpoint(0.2, READER, "scan", to=lidar, reliable=False)
    times = (0.5 + step / 10 for step in range(int(((dies or seconds) - 0.5) * 10)))
    sent = (time for time in times if not any(start < time < start + length for start, length in stalls))
    for sn, time in enumerate(sent, 1):
        lidar.send(time, lidar.data(WRITER, sn), to=viewer, user=True)
    network.lidar, network.viewer = lidar, viewer
    return network
