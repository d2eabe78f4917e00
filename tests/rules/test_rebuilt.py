"""Public bug reports that were rebuilt with real programs, and sniffed with `analyze -i any --ask -w`."""

from recordings import alarms, found, report_of


def test_a_result_that_is_not_sent_after_its_goal_has_ended():
    """The server ends a goal after 9 s, and drops the request for its result. The client got no result."""
    report = report_of("rebuilt/result-never-sent")
    (finding,) = found(report, "service-unanswered")
    assert "the result of a goal" in finding.message
    assert round(finding.start) == 11  # when the goal ended, and not when the client asked
    assert [service.status for service in report.services if service.name == "/fibonacci"] == ["failed"]


def test_a_host_with_only_commands_hears_nobody():
    """`ros2 topic echo` and the daemon run on a PC. The access point drops the multicast of the robot."""
    (finding,) = found(report_of("rebuilt/only-commands"), "nobody-heard")
    assert "multicast does not pass" in finding.fix


def test_a_host_whose_nodes_have_work_of_their_own_misses_nobody():
    assert found(report_of("one-host/healthy"), "nobody-heard") == []


def test_an_idle_process_that_ends_with_the_capture_is_no_alarm():
    """A Cyclone process announces itself every 8 s. It exits with no disposal, a second before the capture ends."""
    assert alarms(report_of("rebuilt/ends-with-the-capture")) == []


def test_a_slow_service_is_named_and_a_quick_one_is_not():
    (finding,) = found(report_of("situations/client-waits-for-reply"), "service-slow")
    assert (finding.severity, len(finding.frames)) == ("info", 2)
    assert found(report_of("one-host/healthy"), "service-slow") == []
