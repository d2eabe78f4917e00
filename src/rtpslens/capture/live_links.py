"""Follows Linux's interfaces as they go down, come up and vanish, by the kernel's netlink messages."""

import socket
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

_RTMGRP_LINK, _RTM_NEWLINK, _RTM_DELLINK, _IFF_RUNNING = 1, 16, 17, 0x40
#: An nlmsghdr's type, and the family, index and flags of the ifinfomsg after it (rtnetlink(7)).
_LINK_MESSAGE = struct.Struct("=4xH10xB3xiI")


class LinkChange(NamedTuple):
    interface_index: int
    state: Literal["up", "down", "gone"]
    time: int


class LinkWatcher:
    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW | socket.SOCK_NONBLOCK, socket.NETLINK_ROUTE)
        self._socket.bind((0, _RTMGRP_LINK))

    def changes(self) -> Iterator[LinkChange]:
        """Yield the states that the kernel has announced since the last call. A state may be repeated."""
        with suppress(OSError):  # there are no more
            while True:
                kind, family, index, flags = _LINK_MESSAGE.unpack_from(self._socket.recv(_LINK_MESSAGE.size))
                if family != socket.AF_UNSPEC:  # news of a bridge's port
                    continue
                if kind == _RTM_DELLINK:
                    yield LinkChange(index, "gone", time.time_ns())
                elif kind == _RTM_NEWLINK:
                    yield LinkChange(index, "up" if flags & _IFF_RUNNING else "down", time.time_ns())

    def close(self) -> None:
        self._socket.close()
