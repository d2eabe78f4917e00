"""The extensions are built where they can be, and their source gives the same results without Cython."""

import os
import shutil
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path

import pytest

import rtpslens
from extensions import changed_since_the_build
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


def test_a_source_file_that_is_newer_than_its_extension_is_found(tmp_path):
    (tmp_path / "_compiled.pyx").write_text('include "loop.py"\n')
    (tmp_path / "loop.py").touch()
    assert changed_since_the_build(tmp_path) == []  # nothing was built, so the source itself runs
    (tmp_path / f"_compiled{EXTENSION_SUFFIXES[0]}").touch()
    assert changed_since_the_build(tmp_path) == []
    os.utime(tmp_path / "loop.py", (2**32, 2**32))
    assert changed_since_the_build(tmp_path) == [tmp_path / "loop.py"]
