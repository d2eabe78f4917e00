"""Rebuilt bug reports in which no path breaks. Each stands beside a healthy system that looks like it."""

from recordings import found, report_of


def test_a_lifecycle_driver_that_was_never_configured():
    """The capture starts late. In the other run the driver is active, and the viewer takes its clouds."""
    report = report_of("rebuilt/lifecycle-never-configured")
    (finding,) = found(report, "lifecycle-inactive")
    assert finding.severity == "info"
    assert "ros2 lifecycle set /ouster/os_driver configure" in finding.fix
    assert found(report, "nobody-heard") == []
    assert not report_of("rebuilt/lifecycle-configured").findings


def test_a_writer_that_waits_for_each_acknowledgement():
    """HEARTBEATs come once a second. In the other run a timer writes at that same rate, and nothing waits."""
    (finding,) = found(report_of("rebuilt/waits-for-each-ack"), "heartbeat-paced")
    assert "<heartbeat_period>" in finding.fix
    assert not report_of("rebuilt/timer-at-heartbeat-period").findings


def test_a_late_reader_that_is_transient_local_and_best_effort():
    """The late reader takes none of three samples. In the other run both sides are reliable, and it takes all."""
    (finding,) = found(report_of("rebuilt/late-best-effort"), "history-not-sent")
    assert "/late_sub subscribed later" in finding.message and finding.severity == "warning"
    for name, status in (("late-best-effort", "failed"), ("late-reliable", "ok")):
        assert [topic.status for topic in report_of(f"rebuilt/{name}").topics if topic.name == "rt/state"] == [status]
    assert not report_of("rebuilt/late-reliable").findings
