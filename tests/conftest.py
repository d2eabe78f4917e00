import os

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from rtpslens.cli import cli

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def run():
    """Run a command in this process. An exception that escapes it fails the test."""

    def run(*arguments, stdin=None):
        return CliRunner().invoke(cli, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False)

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where every program that the tests need has been installed, a test that skips has gone wrong."""
    report = yield
    if report.skipped and os.environ.get("RTPSLENS_TEST_ALL"):
        report.outcome, report.longrepr = "failed", f"skipped, though RTPSLENS_TEST_ALL is set: {report.longrepr[-1]}"
    return report
