"""Under sudo, root is needed only to open the capture sockets. All else is done as the user who ran sudo."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def _sudoer() -> tuple[int, int] | None:
    user, group = os.environ.get("SUDO_UID", ""), os.environ.get("SUDO_GID", "")
    is_root = sys.platform != "win32" and os.getuid() == 0
    return (int(user), int(group)) if is_root and user.isdecimal() and group.isdecimal() and int(user) else None


def lower() -> bool:
    """Act as that user from now on. False if Python or rtpslens is installed where only root can read it."""
    if (sudoer := _sudoer()) is None:
        return True
    import pwd

    groups = [sudoer[1]]
    with suppress(KeyError):
        groups = os.getgrouplist(pwd.getpwuid(sudoer[0]).pw_name, sudoer[1])
    os.setgroups(groups)
    os.setegid(sudoer[1])
    os.seteuid(sudoer[0])
    if all(os.access(path, os.R_OK, effective_ids=True) for path in (os.__file__, __file__, sys.prefix)):
        return True
    os.seteuid(0)
    os.setegid(0)
    return False


@contextmanager
def raised_once() -> Iterator[None]:
    """After `lower`: root for this block, and never again."""
    if (sudoer := _sudoer()) is None or os.geteuid() == 0:
        yield
        return
    os.seteuid(0)
    try:
        yield
    finally:
        os.setgid(sudoer[1])
        os.setuid(sudoer[0])


def hand_over(new_file: Path) -> None:
    """Give a file that root has just made to the user who ran sudo."""
    if (sudoer := _sudoer()) and os.geteuid() == 0:
        with suppress(OSError):  # a file system may have no owners
            os.chown(new_file, *sudoer, follow_symlinks=False)
