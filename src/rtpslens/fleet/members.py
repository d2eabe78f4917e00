"""Finds the captures that paths, folders and URLs name."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ..capture.sources import CAPTURE_STARTS, Source, Stream, source_of
from ..errors import InputError

BASELINE_SUFFIX = ".baseline.toml"
#: tcpdump numbers the parts of a ring buffer after the ending.
_ENDING = re.compile(r"\.(pcapng|pcap|cap|ntar)(\d*)(\.(gz|zst|xz|bz2))?$", re.IGNORECASE)
_URL = re.compile(r"[a-z][a-z0-9+.-]+(://|::)")


class Member(NamedTuple):
    name: str
    """As the user would type it."""
    location: str
    """As a worker in another folder can open it."""
    relative: str
    """Below the folder that was given."""

    @contextmanager
    def opened(self) -> Iterator[Source]:
        if not _URL.match(self.location):
            yield source_of("-") if self.location == "-" else Stream(self.name, Path(self.location))
            return
        with ExitStack() as stack:
            with _named_errors(self.location):
                file = stack.enter_context(_fsspec().open(self.location, "rb", expand=False))
            yield Stream(self.name, file)

    def baseline_in(self, folder: Path) -> Path:
        return folder / (_ENDING.sub(r"\2", self.relative) + BASELINE_SUFFIX)


def _fsspec() -> Any:
    try:
        import fsspec
    except ImportError as error:
        raise InputError("a URL needs the fleet extra: pip install '.[fleet]' in rtpslens's source") from error
    return fsspec


def _is_capture(path: Path) -> bool:
    """By its name, so that a broken capture fails instead of being passed over; else by its first bytes."""
    if _ENDING.search(path.name):
        return True
    try:
        with path.open("rb") as file:
            return file.read(4) in CAPTURE_STARTS
    except OSError:
        return False


def _in_folder(folder: Path) -> Iterator[Member]:
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        is_file = path.is_file() or not path.exists()  # a broken link
        if is_file and not any(part.startswith(".") for part in relative.parts) and _is_capture(path):
            yield Member(_shown(str(path)), str(path.absolute()), relative.as_posix())


def _at_url(url: str) -> Iterator[Member]:
    with _named_errors(url):
        system, root = _fsspec().core.url_to_fs(url)
        if "*" not in root and not system.isdir(root):
            yield Member(_shown(url), url, PurePosixPath(root).name)
            return
        paths = system.glob(root) if "*" in root else filter(_ENDING.search, system.find(root))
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
    """Without a URL's password or signature, which would end up in a CI log."""
    if _URL.match(location):
        location = re.sub(r"//[^/@]*@", "//", location).partition("?")[0]
    return location.encode(errors="replace").decode()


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
