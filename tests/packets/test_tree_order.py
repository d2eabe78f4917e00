"""The detail tree is the same whichever module of fields is imported first."""

import subprocess
import sys

import pytest

from recordings import path_of
from rtpslens.packets.fields.tree_order import MODULES


@pytest.mark.parametrize("order", [MODULES[::-1], MODULES[5:] + MODULES[:5]], ids=["reversed", "rotated"])
def test_the_order_of_imports_changes_nothing(run, order):
    arguments = ["packets", "-T", "pdml", "-c", "150", str(path_of("scenarios/ros-nodes"))]
    imports = "".join(f"import rtpslens.packets.fields.{module}\n" for module in order)
    program = f"{imports}from rtpslens.cli import main\nmain()"
    other = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True)
    assert other.stdout.partition("<packet>")[2] == run(*arguments).stdout.partition("<packet>")[2] != ""
