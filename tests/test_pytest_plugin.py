"""Every pytest run on the machine loads the plug-in, so it must ask little of pytest."""

import runpy
import sys
from types import SimpleNamespace

import pytest

from rtpslens import pytest_plugin


def test_it_loads_with_none_of_the_names_that_pytest_6_lacks(monkeypatch):
    monkeypatch.setitem(sys.modules, "pytest", SimpleNamespace(fixture=pytest.fixture))
    assert {"pytest_addoption", "rtps"} <= runpy.run_path(pytest_plugin.__file__).keys()
