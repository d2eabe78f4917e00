import pytest

from rtpslens.watch import watcher


@pytest.fixture
def short_windows(monkeypatch):
    """The watch starts a fresh analysis every 25 s, so that a short capture sees several."""
    monkeypatch.setattr(watcher, "WINDOW_STEP", 25 * 10**9)
