"""The `rtps` fixture. Every pytest run loads this file, so it imports the rest only when a test asks.

It must load under pytest 6.2, which Ubuntu 22.04 has. That lacks `pytest.Parser`, so no annotation is evaluated.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .testing import Lens


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--rtpslens-update", action="store_true", help="write the baselines that the rtps fixture checks")


@pytest.fixture
def rtps(request: pytest.FixtureRequest) -> Iterator[Lens]:
    """Analyse or check a capture, or sniff for the length of the test."""
    from .testing import Lens

    lens = Lens(request.config.rootpath, request.config.getoption("--rtpslens-update"))
    yield lens
    lens.close()
