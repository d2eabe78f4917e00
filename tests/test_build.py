"""The extensions are built where they can be, and their source gives the same results without Cython."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import rtpslens
from recordings import path_of

SOURCE = Path(rtpslens.__file__).parent
EXTENSIONS = [".".join(p.relative_to(SOURCE.parent).with_suffix("").parts) for p in SOURCE.rglob("_compiled.pyx")]
WITHOUT_CYTHON = """
import importlib.util, sys
find_spec = importlib.util.find_spec
importlib.util.find_spec = lambda name: None if name == "cython" else find_spec(name)
from rtpslens.cli import main
try:
    main()
finally:
    assert "Cython" not in sys.modules
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_the_extensions_are_compiled(extension):
    assert find_spec(extension)


@pytest.mark.parametrize("arguments", [("analyze", "--format", "json"), ("packets",), ("packets", "-V", "-c", "60")])
def test_the_plain_source_needs_no_cython(run, arguments):
    arguments = [*arguments, str(path_of("scenarios/ros-nodes"))]
    environment = os.environ | {"RTPSLENS_UNCOMPILED": "1"}
    plain = subprocess.run(
        [sys.executable, "-c", WITHOUT_CYTHON, *arguments], env=environment, capture_output=True, text=True
    )
    assert plain.returncode == 0, plain.stderr
    assert plain.stdout == run(*arguments).stdout
