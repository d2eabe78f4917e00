"""Reads what a sample's inline QoS says of it: its instance, its kind and the request that it answers."""

import cython
from cython import longlong as i64

from rtpslens.wire.parameters import Pid

if not cython.compiled:
    from ..containers.octets import Octets
    from ..rtps.messages import SENTINEL, sequence_number

PID_KEY_HASH = cython.declare(i64, Pid.KEY_HASH)
PID_STATUS_INFO = cython.declare(i64, Pid.STATUS_INFO)
PID_RELATED_SAMPLE = cython.declare(i64, Pid.RELATED_SAMPLE_IDENTITY)
#: The same parameter under the number that Fast DDS and Connext used before DDS-RPC gave it one.
PID_VENDOR_RELATED_SAMPLE = cython.declare(cython.const[i64], 0x800F)
#: The bits of PID_STATUS_INFO (RTPS 2.5, section 9.6.4.9).
STATUS_DISPOSED = cython.declare(cython.const[i64], 1)
STATUS_UNREGISTERED = cython.declare(cython.const[i64], 2)


@cython.final
@cython.cclass
class InlineQos:
    """A parameter list between `start` and `end` of a buffer."""

    little = cython.declare(cython.bint, visibility="readonly")
    data: Octets
    start: i64
    end: i64

    def __init__(self, content: bytes = b"", little: cython.bint = True) -> None:
        self.data, self.start, self.end, self.little = Octets(bytearray(content)), 0, len(content), little

    @cython.cfunc
    @cython.exceptval(-2, check=False)
    def find(self, pid: i64, size: i64) -> i64:
        """Where in `data` the parameter's value starts, or -1 if there is none with `size` bytes."""
        at: i64 = self.start
        while at + 4 + size <= self.end:
            found: i64 = self.data.u16(at, self.little)
            length: i64 = self.data.u16(at + 2, self.little)
            if found == SENTINEL:
                break
            if found == pid and length >= size:
                return at + 4
            at += 4 + length
        return -1

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def status(self) -> i64:
        at: i64 = self.find(PID_STATUS_INFO, 4)
        return self.data.u8(at + 3) & (STATUS_DISPOSED | STATUS_UNREGISTERED) if at >= 0 else 0

    @property
    def content(self) -> bytes:
        return self.data.take(self.start, self.end)

    @property
    def kind(self) -> str:
        """`write`, `dispose`, or `unregister` whether or not it also disposes."""
        status: i64 = self.status()
        if status & STATUS_UNREGISTERED:
            return "unregister"
        return "dispose" if status else "write"

    @property
    def key_hash(self) -> bytes | None:
        at: i64 = self.find(PID_KEY_HASH, 16)
        return self.data.take(at, at + 16) if at >= 0 else None

    @property
    def related(self) -> tuple[bytes, int] | None:
        """The related sample's GUID and sequence number. The number is -1 if it is not given."""
        at: i64 = self.find(PID_RELATED_SAMPLE, 24)
        if at < 0:
            at = self.find(PID_VENDOR_RELATED_SAMPLE, 24)
        if at < 0:
            return None
        return self.data.take(at, at + 16), sequence_number(self.data, at + 16, self.little)
