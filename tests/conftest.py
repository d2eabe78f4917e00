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
