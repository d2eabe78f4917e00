"""Under sudo, root is needed only to open the capture sockets. All else is done as the user who ran sudo."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct as Record


class User(Record, frozen=True):
    uid: int
    gid: int
    groups: list[int]
    """The user's groups, with `gid` first."""
    environment: dict[str, str]
    """The variables that name the user and the home folder, which sudo sets to root's."""


def sudo_user() -> User | None:
    """Return the user who ran sudo, as long as this process can still be root."""
    user, group = os.environ.get("SUDO_UID", ""), os.environ.get("SUDO_GID", "")
    if sys.platform == "win32" or os.getuid() != 0 or not (user.isdecimal() and group.isdecimal() and int(user)):
        return None
    import pwd

    uid, gid = int(user), int(group)
    try:
        entry = pwd.getpwuid(uid)
    except KeyError:
        return User(uid, gid, [gid], {})
    groups = list(dict.fromkeys([gid, *os.getgrouplist(entry.pw_name, gid)]))
    return User(uid, gid, groups, {"HOME": entry.pw_dir, "USER": entry.pw_name, "LOGNAME": entry.pw_name})


def lower() -> bool:
    """Act as the user who ran sudo. Return False, and stay root, if only root can read Python or rtpslens."""
    if (user := sudo_user()) is None:
        return True
    os.setgroups(user.groups)
    os.setegid(user.gid)
    os.seteuid(user.uid)
    if all(os.access(path, os.R_OK, effective_ids=True) for path in (os.__file__, __file__, sys.prefix)):
        return True
    os.seteuid(0)
    os.setegid(0)
    return False


@contextmanager
def raised_once() -> Iterator[None]:
    """After `lower`, be root again for this block. Afterwards the process can never be root again."""
    if (user := sudo_user()) is None or os.geteuid() == 0:
        yield
        return
    os.seteuid(0)
    try:
        yield
    finally:
        os.setgid(user.gid)
        os.setuid(user.uid)


def hand_over(new_file: Path | int) -> None:
    """Give a file or a folder that root has just made, or its descriptor, to the user who ran sudo."""
    if (user := sudo_user()) and os.geteuid() == 0:
        with suppress(OSError):  # a file system may have no owners
            os.chown(new_file, user.uid, user.gid, follow_symlinks=isinstance(new_file, int))
