"""Processes of one host whose files in /dev/shm keep them apart. captures/one-host/README.md has the recordings."""

import pytest

from anonymous import copy_of
from recordings import found, path_of, report_of
from rtpslens import analyze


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
