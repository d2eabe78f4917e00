"""ROS 2's types, through rosbags: the standard ones, and a team's own."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ..errors import InputError
from .ros_services import STANDARD_SERVICES

#: A few standard types differ between releases, under one name. A sample is read by the first that it fits.
RELEASES = (Stores.LATEST, Stores.ROS2_HUMBLE, Stores.ROS2_FOXY)
_HALVES = {"msg": ("",), "srv": ("_Request", "_Response"), "action": ("_Goal", "_Result", "_Feedback")}
_GOAL_ID = "unique_identifier_msgs/UUID goal_id\n"
#: What rosidl wraps an action's three parts in, and the part that each has as its last member.
_ACTION_WRAPPERS = {
    "_SendGoal_Request": (_GOAL_ID, "_Goal"),
    "_SendGoal_Response": ("bool accepted\nbuiltin_interfaces/Time stamp", None),
    "_GetResult_Request": (_GOAL_ID, None),
    "_GetResult_Response": ("int8 status", "_Result"),
    "_FeedbackMessage": (_GOAL_ID, "_Feedback"),
}


def _message(text: str, package: str) -> Any:
    """Read as a message of the package, since that is where the names of its members' types are looked up."""
    try:
        (definition,) = get_types_from_msg(text, f"{package}/msg/Parsed").values()
    except TypesysError:  # which does not say where
        if len(lines := text.strip().splitlines()) == 1:
            raise TypesysError(f"{lines[0]!r} is neither a field nor a constant") from None
        for line in lines:
            _message(line, package)
        raise
    return definition


def _interface(text: str, package: str, kind: str, name: str) -> dict[str, Any]:
    parts, stem = re.split(r"(?m)^[ \t]*---+[ \t]*(?:#.*)?$", text), f"{package}/{kind}/{name}"
    if len(parts) != len(_HALVES[kind]):
        raise TypesysError(f"it has {len(parts) - 1} lines of ---, where a .{kind} has {len(_HALVES[kind]) - 1}")
    types = {stem + half: _message(part, package) for half, part in zip(_HALVES[kind], parts, strict=True)}
    for suffix, (head, inner) in _ACTION_WRAPPERS.items() if kind == "action" else ():
        types[stem + suffix] = _message(head, package)
        if inner:
            types[stem + suffix][1].append((inner[1:].lower(), (Nodetype.NAME, stem + inner)))
    return types


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    files = sorted(file for kind in (*_HALVES, "idl") for file in path.rglob(f"*.{kind}") if file.is_file())
    if not files:
        raise InputError(f"--msg-path: {path} holds no .msg, .srv, .action or .idl file")
    for file in files:  # a build generates an .idl from each of the others
        if file.suffix != ".idl" or not any(file.with_suffix(f".{kind}").exists() for kind in _HALVES):
            yield file


def _package(file: Path) -> str:
    """What package.xml says, or else the name of the folder above msg/."""
    folder = file.resolve().parent if file.absolute().parent.name in ("", "..") else file.absolute().parent
    for above in (folder, *folder.parents[:2]):
        manifest = above / "package.xml"
        if manifest.is_file() and (name := re.search(rb"<name>\s*(\w+)\s*</name>", manifest.read_bytes())):
            return name[1].decode()
    return folder.parent.name if folder.name in _HALVES else folder.name


def _definitions(file: Path) -> dict[str, Any]:
    kind = file.suffix[1:]
    try:
        text = file.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
        if kind == "idl":
            return get_types_from_idl(re.sub(r"(?m)^[ \t]*#.*$", "", text))
        if kind not in _HALVES:
            raise InputError(f"--msg-path: {file} is not a folder, nor a .msg, .srv, .action or .idl file")
        return _interface(text, re.sub(r"\W", "_", _package(file)), kind, file.stem)
    except OSError as error:
        raise InputError(f"--msg-path: {file}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"--msg-path: {file} is not UTF-8 text") from error
    except TypesysError as error:
        raise InputError(
            f"--msg-path: {file} is not a valid .{kind} file: {str(error).splitlines()[0].rstrip(':')}"
        ) from error


class RosTypes:
    """`paths` are files, or folders to search. What they define takes the place of a standard type of that name."""

    def __init__(self, paths: Sequence[Path] = ()) -> None:
        self._own = {
            name: types for path in paths for file in _files(path) for name, types in _definitions(file).items()
        }
        self._stores: dict[Stores, Typestore] = {}
        self._known: dict[tuple[Stores, str], bool] = {}

    def store(self, name: str, release: Stores = RELEASES[0]) -> Typestore | None:
        """A store that has this type, as in `std_msgs/msg/String`, and all that it is made of."""
        if release not in self._stores:
            self._stores[release] = store = get_typestore(release)
            for replaced in self._own.keys() & store.fielddefs.keys():
                del store.fielddefs[replaced]
        if (release, name) not in self._known:
            self._known[release, name] = self._register(self._stores[release], name, ())
        return self._stores[release] if self._known[release, name] else None

    def _register(self, store: Typestore, name: str, within: tuple[str, ...]) -> bool:
        stem = name.rpartition("_")[0]
        if name not in store.fielddefs and name not in self._own and stem in STANDARD_SERVICES:
            self._own.update(_interface(STANDARD_SERVICES[stem], *stem.split("/")))
        definition = store.fielddefs.get(name) or self._own.get(name)
        if definition is None or name in within:
            return False
        for _, (_, detail) in definition[1]:
            inner = detail if isinstance(detail, str) or isinstance(detail[0], str) else detail[0][1]
            if inner[0] == "wstring" or (isinstance(inner, str) and not self._register(store, inner, (*within, name))):
                return False
        if name not in store.fielddefs:
            store.register({name: definition})
        return True

    def decode(self, name: str, payload: bytes) -> tuple[Any, Typestore] | str:
        """The message and the store that read it, or why none could."""
        if self.store(name) is None:
            return f"{name} or a part of it is not known; give its definition with --msg-path"
        if payload[:2] not in (b"\0\0", b"\0\1"):
            return "it is not plain CDR"
        for release in RELEASES:
            if store := self.store(name, release):
                try:
                    return store.deserialize_cdr(payload, name), store
                except SerdeError:
                    continue
        return f"it does not fit {name}"
