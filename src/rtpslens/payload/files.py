"""Finds definitions in the files that the user names, in a sourced ROS 2 workspace, and among the standard types.

A file in a folder is parsed only when a type in it is needed, so one that is not needed does no harm.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from ..errors import InputError
from . import standard
from .comparison import digest
from .idl.index import IdlIndex
from .ros import interfaces
from .ros.interfaces import PARTS, Text
from .text_files import read_text
from .types import MAX_DEPTH, Definition, Struct, Type, Union, UnusableType, validated

_ENDINGS = tuple(f".{kind}" for kind in (*PARTS, "idl"))
_IGNORE_MARKERS = {"COLCON_IGNORE", "AMENT_IGNORE", "CATKIN_IGNORE"}
_ROS_NAME = re.compile(rf"\w+/({'|'.join(PARTS)})/\w+", re.ASCII)


class Unknown(LookupError):
    """No definition of a type, or of one of its parts, was found. The argument is that type's name."""

    unreadable: InputError | None = None
    """Why a file that may define it could not be searched."""

    def __str__(self) -> str:
        return f"{self.args[0]} is not known; {self.unreadable or 'give its definition with --msg-path'}"


def _kind(file: Path) -> str:
    return file.suffix[1:].lower()


def _files_under(root: Path) -> Iterator[Path]:
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited or (folder != str(root) and not _IGNORE_MARKERS.isdisjoint(names)):
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for file in (
            Path(folder, name) for name in sorted(names) if name.lower().endswith(_ENDINGS) and name[0] != "."
        ):
            # A build generates an .idl from each of the others.
            if _kind(file) != "idl" or all(f"{file.stem}.{kind}" not in names for kind in PARTS):
                yield file


def _package_in(manifest: Path) -> str | None:
    from xml.etree import ElementTree  # slow to load

    try:
        return (ElementTree.parse(manifest).findtext("{*}name") or "").strip()
    except (ElementTree.ParseError, OSError, LookupError, ValueError):  # colcon would pass over the package too
        return None


def _interface_name(file: Path) -> str:
    """The package is what the nearest package.xml says, or else the name of the folder above msg/."""
    folder = Path(os.path.abspath(file)).parent  # noqa: PTH100, since a link's own folder names the package
    manifests = filter(Path.is_file, (above / "package.xml" for above in (folder, *folder.parents[:2])))
    named = next(filter(None, map(_package_in, manifests)), None)
    package = named or (folder.parent.name if folder.name in PARTS else folder.name)
    return "/".join((re.sub(r"\W", "_", package), _kind(file), file.stem))


class Definitions:
    """`paths` are files, or folders to search. What they define comes before what is installed or standard."""

    def __init__(self, paths: Sequence[Path] = ()) -> None:
        self._interfaces: dict[str, list[Path]] = defaultdict(list)
        self._idl_files: list[Path] = []
        self._installed = [
            Path(prefix, "share") for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if prefix
        ]
        self._found: dict[tuple[str, str, bytes], Definition] = {}
        self._open: list[str] = []
        for path in paths:
            self._add(path)
        include_folders = [path if path.is_dir() else path.parent for path in paths] + self._installed
        self._idl = IdlIndex(self._idl_files, include_folders, self._elsewhere)
        for path in paths:
            if not path.is_dir():
                self._check(path)

    def _add(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"--msg-path: {path}: No such file or directory")
        if not path.is_dir() and path.suffix.lower() not in _ENDINGS:
            raise InputError(f"--msg-path: {path} is not a folder, nor a .msg, .srv, .action or .idl file")
        if not (files := list(_files_under(path)) if path.is_dir() else [path]):
            raise InputError(f"--msg-path: {path} holds no .msg, .srv, .action or .idl file")
        for file in files:
            (self._idl_files if _kind(file) == "idl" else self._interfaces[_interface_name(file)]).append(file)

    def _check(self, file: Path) -> None:
        """Check a file that the user has named. It is surely needed, so its errors are reported at once."""
        if _kind(file) == "idl":
            self._idl.check(file)
            return
        for name in self._texts(file, _interface_name(file)):
            self._parsed(file, name, lambda part: Struct(part, []))

    def find(self, wire_name: str, vendor_id: bytes = b"") -> Iterator[Definition]:
        """Yield the distinct definitions of a type, the likeliest first. Raises `Unknown` if there is none.

        IDL is read as the compiler of the writer's vendor reads it.
        """
        name, seen, unknown = interfaces.ros_name(wire_name), set(), None
        for release in standard.RELEASES if _ROS_NAME.fullmatch(name) else standard.RELEASES[:1]:
            try:
                definition = self._definition(wire_name, release, vendor_id)
            except Unknown as error:
                unknown = unknown or error
                continue
            if (hashed := digest(definition.type)) not in seen:
                seen.add(hashed)
                yield definition
        if unknown and not seen:
            self._idl.raise_fault_hiding(unknown.args[0].replace("/", "::"), vendor_id)
            unknown.unreadable = next(iter(self._idl.unreadable), None)
            raise unknown

    def _definition(self, name: str, release: str, vendor_id: bytes = b"") -> Definition:
        if (key := (name, release, vendor_id)) not in self._found:
            if name in self._open or len(self._open) >= MAX_DEPTH:
                raise InputError(f"--msg-path: {name} contains itself, or nests deeper than {MAX_DEPTH}")
            self._open.append(name)
            try:
                self._found[key] = self._looked_up(name, release, vendor_id)
            finally:
                self._open.pop()
        return self._found[key]

    def _looked_up(self, given: str, release: str, vendor_id: bytes) -> Definition:
        name = interfaces.ros_name(given)
        is_ros = bool(_ROS_NAME.fullmatch(name))
        interface = interfaces.interface_of(name) if is_ros else ""
        resolve = partial(self._part, release=release)
        own = [self._parsed(file, name, resolve) for file in self._interfaces.get(interface, ())]
        found = [each for each in own if each] or self._idl.find(given, vendor_id)
        if found := found or self._idl.find(name.replace("/", "::"), vendor_id):
            return _agreed(name if is_ros else given, found)
        if not is_ros:
            raise Unknown(given)
        for share in self._installed:
            file = share / f"{interface}.{name.split('/')[1]}"
            if file.is_file() and (installed := self._parsed(file, name, resolve)):
                return installed
            file = file.with_suffix(".idl")
            if file.is_file() and (installed := self._idl.declared(file, name.replace("/", "::"))):
                return installed
        if text := standard.text_of(name, release):
            return Definition(interfaces.parse_message(text, name, resolve), "ROS 2's standard types")
        raise Unknown(name)

    def _part(self, name: str, release: str) -> Type:
        return self._definition(name, release).type

    def _texts(self, file: Path, interface: str) -> dict[str, Text]:
        try:
            return interfaces.split_interface(read_text(file), interface)
        except UnusableType as error:
            raise InputError(f"{file} is not a valid {file.suffix} file: {error}") from None

    def _parsed(self, file: Path, name: str, resolve: interfaces.Resolver) -> Definition | None:
        text = self._texts(file, interfaces.interface_of(name)).get(name)
        try:
            return text and Definition(validated(interfaces.parse_message(text, name, resolve)), str(file))
        except UnusableType as error:
            raise InputError(f"{file} is not a valid {file.suffix} file: {error}") from None

    def _elsewhere(self, name: str) -> Struct | Union | None:
        """ROS 2's IDL includes files that a build generates, so a user's folder seldom has them."""
        try:
            ros_name = interfaces.ros_name(name)
            return self._definition(ros_name, standard.RELEASES[0]).type if _ROS_NAME.fullmatch(ros_name) else None
        except Unknown:
            return None


def _agreed(name: str, found: list[Definition]) -> Definition:
    first, *others = found
    if other := next((each for each in others if digest(each.type) != digest(first.type)), None):
        raise InputError(
            f"--msg-path: {first.source} and {other.source} define {name} differently. "
            "Give only the one that the programs were built from."
        )
    return first
