"""Processes of one host whose files in /dev/shm keep them apart. captures/one-host/README.md has the recordings."""

import io
import re

import pytest

from anonymous import copy_of
from recordings import found, path_of, report_of, zstd
from rtpslens import analyze
from rtpslens.wire import Locator, Pid
from simulation import Network


@pytest.mark.parametrize(
    ("name", "cause", "statuses"),
    [
        ("shm-removed", "RemoveIPC=no", {"rt/scan": "stopped"}),
        ("shm-other-folder", "--ipc=host", {"rt/scan": "failed", "rt/other": "failed"}),
        ("shm-other-user", "the same user", {"rt/scan": "failed", "rt/other": "failed"}),
    ],
)
def test_the_files_name_the_cause(name, cause, statuses):
    report = report_of(f"one-host/{name}")
    (finding,) = found(report, "shm-unreachable")
    assert cause in finding.fix and not found(report, "topic-stopped")
    assert {topic.name: topic.status for topic in report.topics if topic.name in statuses} == statuses


def test_an_anonymous_copy_keeps_the_users_apart(tmp_path):
    copy_of(path_of("one-host/shm-other-user"), tmp_path / "copy.pcapng")
    assert len(found(analyze(tmp_path / "copy.pcapng"), "shm-unreachable")) == 1
    assert b'"user":65534' not in (tmp_path / "copy.pcapng").read_bytes()


def edited(name, pattern, replacement):
    """Analyse a recording with other facts of its host. The replacement keeps the length of the text."""
    content, count = re.subn(pattern, replacement, zstd.decompress(path_of(f"one-host/{name}").read_bytes()))
    assert count
    return analyze(io.BytesIO(content))


def status_of_images(report):
    return next(topic.status for topic in report.topics if topic.name == "rt/image")


def test_samples_that_do_not_fit_the_segment_are_named_and_not_called_ok():
    report = report_of("one-host/shm-segment-small")
    (finding,) = found(report, "shm-segment-small")
    assert finding.severity == "info" and "922 kB" in finding.message and "549 kB" in finding.message
    assert "<segment_size>4000000<" in finding.fix
    assert status_of_images(report) == "unknown"


@pytest.mark.parametrize("size", [b"999999", b"  null"])
def test_a_segment_that_is_large_enough_or_unknown_is_not_blamed(size):
    report = edited("shm-segment-small", rb'(?<="segment_size":)\d{6}', size)
    assert not found(report, "shm-segment-small") and status_of_images(report) == "ok"


@pytest.mark.parametrize("is_sampled", [False, True])
def test_slow_fragments_are_a_full_link_only_on_a_network(is_sampled):
    """The sampler marks its messages with a loopback address and the source port 0."""
    network = Network()
    addresses = ["127.0.0.1"] * 2 if is_sampled else ["10.0.0.1", "10.0.0.2"]
    in_memory = [(Pid.DEFAULT_UNICAST_LOCATOR, Locator(16, 7411, b"U\1\2".ljust(16, b"\0")))] * is_sampled
    sender, receiver = (network.participant(address, extra=in_memory).live(0, 12) for address in addresses)
    sender.endpoint(0.1, 0x103, "image", to=receiver, reliable=False)
    receiver.endpoint(0.1, 0x104, "image", to=sender, reliable=False)
    sender.source_port = 0 if is_sampled else sender.source_port
    for sn in range(1, 21):
        for number, piece in enumerate(sender.fragments(0x103, sn, b"\0\1\0\0".ljust(10_000), 1000)):
            sender.send(0.5 + sn / 2 + number / 20, piece, to=receiver, user=True, stamp=0.5 + sn / 2)
    report = network.report()
    assert [topic.samples for topic in report.topics] == [20]
    assert bool(found(report, "link-saturated")) != is_sampled
