"""Builds an extension from each `_compiled.pyx`. Without a C compiler, the same source runs as it is."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Cython's error handling makes every function look large, so the C compiler would not inline those that ask for it.
flags = [] if sys.platform == "win32" else ["-DCYTHON_INLINE=inline __attribute__((always_inline))"]

modules = cythonize(
    [
        Extension(".".join(source.with_suffix("").parts[1:]), [str(source)], extra_compile_args=flags)
        for source in sorted(Path("src").rglob("_compiled.pyx"))
    ],
    build_dir="build",
    compiler_directives={"language_level": 3, "binding": False, "auto_pickle": False},
)
for module in modules:
    module.optional = True  # cythonize() does not pass it on
setup(ext_modules=modules, options={"build_ext": {"parallel": len(modules)}})
