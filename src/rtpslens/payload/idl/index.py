"""Finds the IDL file that declares a type, among those that the user gave, and the files that they include."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ...wire import vendors
from ..text_files import read_text
from ..types import Definition, Type, UnusableType, validated

if TYPE_CHECKING:
    from .reader import IdlFile

#: The macros that each vendor's IDL compiler defines. The others define none.
_PREDEFINED: dict[bytes, dict[str, int]] = {
    b"": {},
    vendors.CYCLONE: {"__IDLC__": 11, "__IDLC_MINOR__": 0, "__IDLC_PATCHLEVEL__": 0},
    vendors.OPENDDS: {
        "__OPENDDS_IDL": 0x032000,
        "__OPENDDS_IDL_HAS_ANNOTATIONS": 1,
        "__OPENDDS_IDL_HAS_FIXED": 1,
        "__TAO_IDL": 0x040000,
    },
}
_DECLARED = re.compile(r"\b(?:struct|union)\s+_?(\w+)|\btypedef\s+[\w:]+\s+_?(\w+)\s*;|\}\s*_?(\w+)\s*;")
#: A macro that has arguments, or that stands for a word, may make up the name of a type.
_NAMING_MACRO = re.compile(r"#\s*define\s+\w+(?:\(|[ \t]+[A-Za-z_])")
_ANY_NAME = ""


class IdlIndex:
    """Includes are looked for in `folders`. `elsewhere` is asked for the names that a file uses and lacks."""

    def __init__(self, files: Sequence[Path], folders: Sequence[Path], elsewhere: Callable[[str], Type | None]) -> None:
        self._files, self._folders, self._elsewhere = files, folders, elsewhere
        self._read_files: dict[tuple[Path, bytes], IdlFile] = {}
        self._named: list[Path] = []
        self.unreadable: list[InputError] = []
        """Why files could not be searched at all."""

    def check(self, file: Path) -> None:
        """Raise the first fault of a file that the user names, if it leaves no type that can be used."""
        if not read_text(file).strip():
            raise InputError(f"--msg-path: {file} is empty")
        self._named.append(file)
        read = self.read(file)
        if read.faults and not read.types:
            raise read.faults[0]

    def read(self, file: Path, vendor_id: bytes = b"") -> "IdlFile":
        """Read a file as that vendor's compiler does. If it cannot, the file may be for another's."""
        own = vendor_id if vendor_id in _PREDEFINED else b""
        readings = (self._read_as(file, compiler) for compiler in dict.fromkeys((own, *_PREDEFINED)))
        return next((read for read in readings if read.types or not read.faults), self._read_as(file, own))

    def _read_as(self, file: Path, compiler: bytes) -> "IdlFile":
        from .reader import IdlFile, read_idl  # Lark and pcpp are slow to load

        if (file, compiler) not in self._read_files:
            self._read_files[file, compiler] = IdlFile({}, {}, [])  # a name that it lacks is not looked for in it again
            self._read_files[file, compiler] = read_idl(file, self._included, self._elsewhere, _PREDEFINED[compiler])
        return self._read_files[file, compiler]

    def _included(self, name: str, including: Path) -> Path | None:
        """Look beside and above the including file, then in the folders, then anywhere below them."""
        for folder in (*including.absolute().parents, *self._folders):
            if os.path.isfile(folder / name):  # noqa: PTH113, which would raise for a name that is too long
                return folder / name
        below = [file for file in self._files if file.as_posix().endswith(f"/{name}")]
        return below[0] if len(set(map(read_text, below))) == 1 else None

    @cached_property
    def _mentions(self) -> dict[str, list[Path]]:
        """The files that may declare a type, by its name without modules."""
        mentions = defaultdict(list)
        for file in self._files:
            try:
                text = read_text(file)
            except InputError as error:
                self.unreadable.append(error)
                continue
            for name in {"".join(groups) for groups in _DECLARED.findall(text)}:
                mentions[name].append(file)
            if _NAMING_MACRO.search(text):
                mentions[_ANY_NAME].append(file)
        return mentions

    def _candidates(self, name: str) -> list[Path]:
        return list(dict.fromkeys([*self._mentions.get(name.rpartition("::")[2], ()), *self._named]))

    def find(self, name: str, vendor_id: bytes) -> list[Definition]:
        """An application may register a type without its modules. That name does if no type has it in full."""
        name = name.removeprefix("::")
        for files in (self._candidates(name), self._mentions.get(_ANY_NAME, [])):
            if found := list(self._declarations(files, vendor_id, name.__eq__)):
                return found
            if "::" not in name and (
                found := list(self._declarations(files, vendor_id, lambda each: each.endswith(f"::{name}")))
            ):
                return found
        return []

    def _declarations(
        self, files: list[Path], vendor_id: bytes, is_wanted: Callable[[str], bool]
    ) -> Iterator[Definition]:
        for file in files:
            read = self.read(file, vendor_id)
            yield from filter(None, (self.declared(file, name, vendor_id) for name in read.names if is_wanted(name)))

    def declared(self, file: Path, name: str, vendor_id: bytes = b"") -> Definition | None:
        """Return a type of one file. Raises `InputError` if its declaration, or that of a part, has a fault."""
        read = self.read(file, vendor_id)
        if name in read.broken:
            raise read.broken[name]
        try:
            return Definition(validated(read.types[name]), str(file)) if name in read.types else None
        except (UnusableType, RecursionError) as error:
            raise InputError(f"{file}: {name} cannot be used: {error}") from None

    def raise_fault_hiding(self, name: str, vendor_id: bytes) -> None:
        """For a type that was not found: raise a fault in a file that seems to declare it."""
        short = name.rpartition("::")[2]
        for file in self._mentions.get(short, ()):
            read = self.read(file, vendor_id)
            if read.faults and all(each.rpartition("::")[2] != short for each in read.names):
                raise read.faults[0]
