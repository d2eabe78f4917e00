"""Builds the scanner's extension. It is optional: without a C compiler, the same source runs uncompiled."""

from Cython.Build import cythonize
from setuptools import Extension, setup

modules = cythonize(
    Extension("rtpslens.scan._compiled", ["src/rtpslens/scan/_compiled.pyx"]),
    build_dir="build",
    compiler_directives={"language_level": 3, "binding": False, "auto_pickle": False},
)
for module in modules:
    module.optional = True  # cythonize() does not pass it on
setup(ext_modules=modules)
