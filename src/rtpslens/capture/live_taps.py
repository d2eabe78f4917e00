"""Listens on interfaces: through the packet ring on Linux, and through Scapy's own reading elsewhere."""

import socket
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import scan
from ..errors import InputError
from . import live_filter, pcapng
from .live_events import HEADERS_ONLY, Event, LinkDown, Stopped
from .live_interfaces import ANY, SHM, chosen_interfaces, opening, scapy_settings
from .recorder import Frames, Interfaces, KernelDrop, Piece
from .unwrap import Unwrapper

if TYPE_CHECKING:
    from .shm_sampler import ShmSampler

_ETH_P_ALL = 3
#: While shared memory is sampled, its poller's pipe is emptied at least this often.
_SAMPLER_SECONDS = 0.02
#: A frame of shared memory waits this many nanoseconds for earlier frames that the kernel has not yet handed over.
_SAMPLED_FRAME_WAIT = 60_000_000


class _Described(NamedTuple):
    """An interface for which the capture already has a description block."""

    number: int
    link_type: int


class Tap:
    """Gives what is captured as the pieces of a pcapng file. Without a filter, only RTPS keeps its payload."""

    counts_drops = False
    is_exhausted = False
    """No interface is left to listen on."""

    def __init__(self, capture_filter: str | None, count: int | None) -> None:
        self.packer = scan.FramePacker(None if capture_filter else Unwrapper(), count)
        self.names: list[str] = []
        """The names of the interfaces, by their numbers in the capture."""
        self._filter = capture_filter
        self._descriptions = b""
        self._stack = ExitStack()
        self._sampler: ShmSampler | None = None

    def sample_shared_memory(self, own_network_only: bool) -> None:
        """Take in Fast DDS's shared memory too, as an interface of its own. Only Linux's taps can."""
        from .shm_sampler import ShmSampler

        self._sampler = self._stack.enter_context(closing(ShmSampler(own_network_only)))
        self._descriptions += pcapng.interface(
            live_filter.RAW_IP, SHM, description="a sample of Fast DDS's shared memory"
        )
        self._shm_number = len(self.names)
        self.names.append(SHM)

    def _queue_sampled_frames(self) -> Iterator[Piece]:
        """Give the packer the poller's frames, and yield what else the poller has to tell."""
        if self._sampler:
            yield from self._sampler.read(partial(self.packer.queue, self._shm_number, live_filter.RAW_IP))

    def _describe(self, name: str, link_type: int) -> _Described:
        expression = self._filter or live_filter.default_filter(link_type)
        comments = [] if self._filter else [HEADERS_ONLY]
        self._descriptions += pcapng.interface(link_type, name, expression, comments=comments)
        self.names.append(name)
        return _Described(len(self.names) - 1, link_type)

    def new_interfaces(self) -> Interfaces:
        descriptions, self._descriptions = self._descriptions, b""
        return Interfaces(descriptions)

    def _packed(self, everything: bool = False) -> Iterator[Piece]:
        yield self.new_interfaces()
        yield Frames(self.packer.take() if everything else self.packer.take(time.time_ns()))

    def read(self, timeout: float) -> Iterator[Piece]:
        """Yield what has come, after waiting up to `timeout` seconds for the first frame."""
        raise NotImplementedError

    def finish(self) -> Iterator[Piece]:
        """Yield what was held back, at the end of the capture."""
        yield from self._queue_sampled_frames()
        self.packer.release()
        yield from self._packed(everything=True)

    def close(self) -> None:
        self._stack.close()


class ShmTap(Tap):
    """Shared memory and no interface, which needs no root."""

    def read(self, timeout: float) -> Iterator[Piece]:
        time.sleep(min(timeout, _SAMPLER_SECONDS))
        yield from self._queue_sampled_frames()
        self.is_exhausted = bool(self._sampler and self._sampler.has_failed)
        self.packer.release()
        yield from self._packed()


class RingTap(Tap):
    """Reads Linux's packet ring.

    One socket serves every interface, so the frames come in order, and `any` includes interfaces that are added
    later.
    """

    counts_drops = True

    def __init__(
        self,
        names: Sequence[str],
        capture_filter: str | None,
        count: int | None,
        loopback: socket.socket | None = None,
        small_ring: bool = False,
    ) -> None:
        """`loopback` is a packet socket on the `lo` of another network namespace, to use in place of `names`."""
        from .live_links import LinkWatcher
        from .ring import PacketRing

        super().__init__(capture_filter, count)
        self._is_any = ANY in names
        self._described: dict[int, _Described] = {}
        self._watched: set[int] = set()
        self._down_since: dict[int, int] = {}
        self._links: LinkWatcher | None = None
        settings = scapy_settings()
        with ExitStack() as stack, opening(", ".join(names)):
            if loopback:
                live_filter.filter_any(loopback, capture_filter, ())
                self._described[1] = self._describe("lo", live_filter.ETHERNET)
                raw = loopback
            else:
                self._links = stack.enter_context(closing(LinkWatcher()))
                chosen = chosen_interfaces(names)
                if self._is_any or len(chosen) > 1:  # Scapy's sockets are bound to one interface
                    raw = stack.enter_context(
                        socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(_ETH_P_ALL))
                    )
                else:
                    raw = stack.enter_context(settings.L2listen(iface=chosen[0], promisc=False)).ins
                self._listen(raw, chosen)
            self._ring = stack.enter_context(closing(PacketRing(raw, small_ring)))
            self._stack = stack.pop_all()
        self._first_indices = set(self._described)

    def _listen(self, raw: socket.socket, chosen: list[Any]) -> None:
        from scapy.arch.linux import set_promisc

        hardware_types = {interface.index: interface.type for interface in chosen}
        if self._is_any:
            live_filter.filter_any(raw, self._filter, hardware_types.values())
        else:
            live_filter.filter_named(raw, self._filter, hardware_types)
            self._watched.update(hardware_types)
        for interface in chosen:
            set_promisc(raw, interface)  # a mirror port's frames are addressed to others; closing the socket undoes it
            self._described[interface.index] = self._describe(interface.name, live_filter.link_type_of(interface.type))

    def _interface_of(self, index: int, hardware_type: int) -> _Described:
        if index not in self._described:
            name = f"interface {index}"
            with suppress(OSError):  # it may have gone already
                name = socket.if_indextoname(index)
            self._described[index] = self._describe(name, live_filter.link_type_of(hardware_type))
        elif self._is_any and index in self._first_indices:  # of the many, those that carry traffic matter
            self._watched.add(index)
        return self._described[index]

    def read(self, timeout: float) -> Iterator[Piece]:
        began = time.time_ns()
        for block in self._ring.blocks(min(timeout, _SAMPLER_SECONDS) if self._sampler else timeout):
            yield from self._queue_sampled_frames()
            if block.dropped_before and self._is_wanted():
                yield from self._packed(everything=True)
                yield KernelDrop(self.packer.last_time, block.opened, block.dropped_before)
            self.packer.add_ring_block(block.data, self._interface_of)
            yield from self._packed()
        yield from self._queue_sampled_frames()
        self.packer.release(began - _SAMPLED_FRAME_WAIT)
        yield from self._packed()
        yield from self._link_events()

    def _is_wanted(self) -> bool:
        """Whether the capture would have taken the frames that followed its last."""
        return self.packer.left > 0 and not self.packer.is_past_end

    def _link_events(self) -> Iterator[Event]:
        if not self._links:
            return
        for index, state, when in self._links.changes():
            if index not in self._watched:
                continue
            if state == "up":
                if index in self._down_since:
                    yield LinkDown(self._name_of(index), self._down_since.pop(index), when)
            elif state == "down" or self._is_any:
                self._down_since.setdefault(index, when)
            else:
                self._watched.remove(index)
                self._down_since.pop(index, None)
                self.is_exhausted = not self._watched
                yield Stopped(f"the interface {self._name_of(index)} vanished")

    def _name_of(self, index: int) -> str:
        return self.names[self._described[index].number]

    def finish(self) -> Iterator[Piece]:
        yield from super().finish()
        now = time.time_ns()
        if self._is_wanted() and (dropped := self._ring.unplaced_drops()):
            yield KernelDrop(self.packer.last_time, now, dropped)
        for index, since in self._down_since.items():
            yield LinkDown(self._name_of(index), since, now)


class ScapyTap(Tap):
    """A socket for each interface, read frame by frame."""

    def __init__(self, names: Sequence[str], capture_filter: str | None, count: int | None) -> None:
        scapy_settings()
        import scapy.layers.inet  # noqa: F401 (it loads the link types)

        super().__init__(capture_filter, count)
        self._sockets: dict[Any, _Described] = {}
        with ExitStack() as stack:
            for interface in chosen_interfaces(names):
                listening = stack.enter_context(self._listen(interface.name))
                layer = getattr(listening, "LL", None) or getattr(listening, "cls", None)
                link_type = scapy_settings().l2types.layer2num.get(layer, live_filter.ETHERNET)
                self._sockets[listening] = self._describe(interface.name, link_type)
            self._stack = stack.pop_all()

    def _listen(self, name: str) -> Any:
        if not self._filter:
            for link_type in (live_filter.ETHERNET, live_filter.RAW_IP):
                with suppress(InputError), opening(name):  # the default only saves work, and a link may rule it out
                    return scapy_settings().L2listen(iface=name, filter=live_filter.default_filter(link_type))
        with opening(name):
            return scapy_settings().L2listen(iface=name, filter=self._filter)

    def read(self, timeout: float) -> Iterator[Piece]:
        end = time.monotonic() + timeout
        while self._sockets and (remaining := end - time.monotonic()) > 0:
            sockets = list(self._sockets)
            for ready in sockets[0].select(sockets, remaining):
                number, link_type = self._sockets[ready]
                try:
                    _layer, frame, seconds = ready.recv_raw(live_filter.SNAP_LENGTH)
                except OSError as error:
                    del self._sockets[ready]
                    self.is_exhausted = not self._sockets
                    yield Stopped(f"{self.names[number]}: {error.strerror}")
                else:
                    if frame:
                        self.packer.add(number, link_type, int((seconds or time.time()) * 1e9), frame)
        yield from self._packed()


def open_tap(names: Sequence[str], capture_filter: str | None, count: int | None, small_ring: bool = False) -> Tap:
    """Open the interfaces among these names. Shared memory is left to `sample_shared_memory`, which needs no root."""
    if SHM in names and sys.platform != "linux":
        raise InputError("-i shm needs Linux")
    if interfaces := [name for name in names if name != SHM]:
        if sys.platform == "linux":
            return RingTap(interfaces, capture_filter, count, small_ring=small_ring)
        return ScapyTap(interfaces, capture_filter, count)
    if capture_filter:
        raise InputError("-f filters an interface, and cannot filter shared memory")
    return ShmTap(None, count)
