"""Finds the captures that paths, folders and URLs name."""

import re
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ..capture.sources import Source, Stream, source_of
from ..common.extras import how_to_install
from ..common.files import CAPTURE_ENDING, CAPTURE_STARTS
from ..errors import InputError

BASELINE_SUFFIX = ".baseline.toml"
_URL = re.compile(r"[a-z][a-z0-9+.-]+(://|::)")


class Member(NamedTuple):
    """One capture among many."""

    name: str
    """The capture's name as the user would type it."""
    location: str
    """The capture's path or URL, in a form that a worker in another folder can open."""
    relative: str
    """The capture's path relative to the folder that was given."""
    problem: str | None = None
    """Why a part of the folder, which may hold captures, could not be searched."""

    @contextmanager
    def opened(self) -> Iterator[Source]:
        if self.problem:
            raise InputError(f"{self.name}: {self.problem}")
        if not _URL.match(self.location):
            yield source_of("-") if self.location == "-" else Stream(self.name, Path(self.location))
            return
        with ExitStack() as stack:
            with _named_errors(self.location):
                file = stack.enter_context(_fsspec().open(self.location, "rb", expand=False))
            yield Stream(self.name, file)

    def baseline_in(self, folder: Path) -> Path:
        return folder / (CAPTURE_ENDING.sub(r"\2", self.relative) + BASELINE_SUFFIX)


def _fsspec() -> Any:
    try:
        import fsspec
    except ImportError as error:
        raise InputError(f"a URL needs the fleet extra: {how_to_install('fleet')}") from error
    return fsspec


def _is_capture(path: Path) -> bool:
    """Whether a file is a capture, by its name or else by its first bytes.

    The name comes first, so that a broken capture fails and is not skipped.
    """
    if CAPTURE_ENDING.search(path.name):
        return True
    with path.open("rb") as file:
        return file.read(4) in CAPTURE_STARTS


def _in_folder(root: Path) -> list[Member]:
    """Search a folder and its subfolders, except for hidden ones.

    A linked folder is searched once, after the others.
    """

    def member(path: Path, problem: str | None = None) -> Member:
        return Member(_shown(str(path)), str(path.absolute()), path.relative_to(root).as_posix(), problem)

    found, searched, waiting = [], set(), deque([root])
    while waiting:
        path = waiting.popleft()
        try:
            status = path.stat()
            if stat.S_ISREG(status.st_mode) and _is_capture(path):
                found.append(member(path))
            elif stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in searched:
                searched.add((status.st_dev, status.st_ino))
                visible = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
                waiting.extendleft(entry for entry in visible if not entry.is_symlink())
                waiting.extend(entry for entry in visible if entry.is_symlink())
        except OSError as error:
            found.append(member(path, error.strerror))
    return sorted(found, key=lambda capture: capture.relative.split("/"))


def _at_url(url: str) -> Iterator[Member]:
    with _named_errors(url):
        system, root = _fsspec().core.url_to_fs(url)
        if "*" not in root and not system.isdir(root):
            yield Member(_shown(url), url, PurePosixPath(root).name)
            return
        paths = system.glob(root) if "*" in root else filter(CAPTURE_ENDING.search, system.find(root))
        base = root.partition("*")[0].rpartition("/")[0] if "*" in root else root
        chain = url[url.index("::") :] if "::" in url else ""
        for path in sorted(paths):
            location = system.unstrip_protocol(path) + chain
            yield Member(_shown(location), location, path.removeprefix(base).lstrip("/"))


@contextmanager
def _named_errors(url: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each file system has its own classes
        raise InputError(f"{_shown(url)}: {type(error).__name__}: {str(error).replace(url, _shown(url))}") from error


def _shown(location: str) -> str:
    """Return the location without a URL's password or signature, which would end up in a CI log."""
    if _URL.match(location):
        location = re.sub(r"//[^/@]*@", "//", location).partition("?")[0]
    return location.encode(errors="replace").decode()


def is_folder(name: str) -> bool:
    """Whether a path or a URL names a whole folder, and not one capture or a pattern."""
    if not _URL.match(name):
        return Path(name).is_dir()
    with _named_errors(name):
        system, root = _fsspec().core.url_to_fs(name)
        return "*" not in root and bool(system.isdir(root))


def baselines_in(folder: Path) -> Iterator[Path]:
    """Yield the baselines in a folder and its subfolders, except for hidden ones."""
    for path in folder.rglob(f"*{BASELINE_SUFFIX}"):
        if not any(part.startswith(".") for part in path.relative_to(folder).parts):
            yield path


def members(given: Sequence[str]) -> list[Member]:
    found: list[Member] = []
    for name in given:
        path = Path(name)
        if name == "-" or not (_URL.match(name) or path.is_dir()):
            found.append(Member(_shown(name), name if name == "-" else str(path.absolute()), path.name))
        elif inside := list(_at_url(name) if _URL.match(name) else _in_folder(path)):
            found += inside
        else:
            raise InputError(f"{_shown(name)} holds no capture")
    return list({member.location: member for member in found}.values())
