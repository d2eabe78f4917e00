"""Builds the scanner's extension. It is optional: without a C compiler, the same source runs uncompiled."""

import sys

from Cython.Build import cythonize
from setuptools import Extension, setup

# Cython's error handling makes every function look large, so GCC would stop inlining early. Clang ignores these.
INLINING = ("inline-unit-growth=300", "max-inline-insns-single=400", "large-function-growth=400")
flags = [f"--param={limit}" for limit in INLINING] if sys.platform == "linux" else []

modules = cythonize(
    Extension("rtpslens.scan._compiled", ["src/rtpslens/scan/_compiled.pyx"], extra_compile_args=flags),
    build_dir="build",
    compiler_directives={"language_level": 3, "binding": False, "auto_pickle": False},
)
for module in modules:
    module.optional = True  # cythonize() does not pass it on
setup(ext_modules=modules)
