import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from extensions import changed_since_the_build
from rtpslens.cli import cli

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_sessionstart():
    if not os.environ.get("RTPSLENS_UNCOMPILED") and (
        changed := changed_since_the_build(Path(__file__).parents[1] / "src")
    ):
        raise pytest.UsageError(
            f"{changed[0]} has changed since its extension was built. Run `make install` to build it again, "
            "or set RTPSLENS_UNCOMPILED=1 to test the source as it is."
        )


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
