"""The work on a report grows with the participants, and not with their pairs. It is counted in calls, and not timed."""

import cProfile
import pstats

from recordings import pcap
from rtpslens.api import Analysis, sources_of
from simulation import Network, fast_prefix


def calls_for_the_report(count, path):
    """Short-lived nodes of one host come one after another, and every second one says that it leaves."""
    network = Network()
    hub = network.participant("10.1.0.1", name="hub").live(0, count / 10 + 30)
    for n in range(count):
        node = network.participant("10.0.0.1", prefix=fast_prefix("10.0.0.1", 300 + n), index=n % 100, machine_id="a")
        node.announce(n / 10, n / 10 + 0.1)
        node.endpoint(n / 10, 0x103, "rt/tf", to=hub)
        node.endpoint(n / 10, 0x204, "rt/tf", to=hub)
        if n % 2:
            node.dispose(n / 10 + 0.1)
    path.write_bytes(pcap(network.capture()))
    analysis, profile = Analysis(sources_of([path])).run(), cProfile.Profile()
    assert len(profile.runcall(analysis.report).participants) == count + 1
    return pstats.Stats(profile).total_calls


def test_participants_that_come_and_go(tmp_path):
    _, few, many = (calls_for_the_report(count, tmp_path / "churn.pcap") for count in (20, 150, 600))  # the first loads
    assert many < 4.6 * few
