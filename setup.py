"""Builds an extension from each `_compiled.pyx`. Without a C compiler, the same source runs as it is."""

import os
import subprocess
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

#: Cython's error handling makes every function look large, so the C compiler would not inline those that ask for it.
INLINING = ["-DCYTHON_INLINE=inline __attribute__((always_inline))"]
#: Python's usual -O3 -g takes twice the time and memory, and the code is no faster.
OPTIMISATION = ["-O2", "-g0"]
#: GCC spends a quarter of its time on the code that runs once, at import. With -flto it can use two cores for one file.
FOR_GCC = ['-DCYTHON_SMALL_CODE=__attribute__((cold, optimize("O0")))', "-flto=2"]


class BuildExtensions(build_ext):
    def build_extensions(self):
        flags = [] if self.compiler.compiler_type == "msvc" else INLINING
        if flags and "CFLAGS" not in os.environ:
            flags = flags + OPTIMISATION + (FOR_GCC if self.uses_gcc() else [])
        for extension in self.extensions:
            extension.extra_compile_args = extension.extra_link_args = flags
            extension.optional = True
        self.parallel = len(self.extensions)
        super().build_extensions()

    def uses_gcc(self):
        try:
            version = subprocess.run([self.compiler.compiler_so[0], "--version"], capture_output=True).stdout
        except OSError:
            return False
        return b"Free Software Foundation" in version


modules = cythonize(
    [
        Extension(".".join(source.with_suffix("").parts[1:]), [str(source)])
        for source in sorted(Path("src").rglob("_compiled.pyx"))
    ],
    build_dir="build",
    compiler_directives={"language_level": 3, "binding": False, "auto_pickle": False},
)
setup(ext_modules=modules, cmdclass={"build_ext": BuildExtensions})
