"""Where `retransmission-storm` places the loss."""

import pytest

from recordings import analyzed, found, frames_of, pcap

WRITER, READER = bytes((10, 99, 0, 1)), bytes((10, 99, 0, 2))
LINUX_COOKED, OUTGOING = 113, 4


def as_captured_on(address, frame):
    direction = OUTGOING if frame.data[26:30] == address else 0
    header = bytes((0, direction, 0, 1, 0, 6)) + frame.data[6:12] + bytes(2)
    return frame._replace(data=header + frame.data[12:], length=0)


@pytest.mark.parametrize("host", [WRITER, READER])
def test_a_capture_on_the_writers_host_does_not_rule_out_the_readers_socket(host):
    frames = [as_captured_on(host, each) for each in frames_of("scenarios/resend-storm")]
    (finding,) = found(analyzed(pcap(frames, LINUX_COOKED)), "retransmission-storm")
    assert ("UdpRcvbufErrors" in finding.fix) == (host == WRITER)
    assert ("before the capture point" in finding.fix) == (host == READER)
