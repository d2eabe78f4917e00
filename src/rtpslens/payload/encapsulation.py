"""The four bytes before a serialized payload (RTPS 2.5, section 10.2), and Connext's compression behind them."""

from typing import NamedTuple

from .cdr import Misfit
from .types import Extensibility

HEADER_SIZE = 4
#: A compressed payload may hold this many bytes.
MAX_DECOMPRESSED = 32 << 20

_ZLIB, _BZIP2, _LZ4 = 1, 2, 3


class Representation(NamedTuple):
    xcdr2: bool
    extensibility: Extensibility
    """The extensibility of the sample's type. XCDR1 does not tell final from appendable."""


#: By the encapsulation id without its lowest bit, which is the byte order. XTypes 1.3 lists XCDR2 under two ranges.
REPRESENTATIONS = {
    0x00: Representation(False, None),
    0x02: Representation(False, "mutable"),
    **dict.fromkeys((0x06, 0x10), Representation(True, "final")),
    **dict.fromkeys((0x08, 0x14), Representation(True, "appendable")),
    **dict.fromkeys((0x0A, 0x12), Representation(True, "mutable")),
}


def representation_of(payload: bytes) -> Representation:
    if len(payload) < HEADER_SIZE or payload[0] or payload[1] & 0xFE not in REPRESENTATIONS:
        raise Misfit("it is not CDR; it may be encrypted")
    return REPRESENTATIONS[payload[1] & 0xFE]


def is_compressed(payload: bytes) -> bool:
    """Connext names the algorithm in bits 2 to 4 of the options, above the count of padding bytes."""
    return len(payload) > 8 and payload[0] == payload[2] == 0 and _ZLIB <= payload[3] >> 2 <= _LZ4


def decompressed(payload: bytes) -> bytes:
    """Return a payload as it would have been sent without compression."""
    if not is_compressed(payload):
        return payload
    packed = payload[8 : len(payload) - (payload[3] & 3)]
    return payload[:2] + bytes(2) + inflate(packed, payload[3] >> 2, int.from_bytes(payload[4:8], "big"))


def inflate(packed: bytes, algorithm: int, size: int, limit: int = MAX_DECOMPRESSED) -> bytes:
    """Decompress to the announced size, by one of Connext's algorithms."""
    import bz2  # few captures need these
    import zlib

    import lz4.block

    if not 0 < size <= limit:
        raise Misfit(f"it would be {size:,} bytes when decompressed, and the limit is {limit:,}")
    plain: bytes
    try:
        if algorithm == _LZ4:
            plain = lz4.block.decompress(packed, uncompressed_size=size)
        else:
            plain = (zlib.decompressobj() if algorithm == _ZLIB else bz2.BZ2Decompressor()).decompress(packed, size)
    except (zlib.error, OSError, lz4.block.LZ4BlockError) as error:
        raise Misfit("its compressed bytes are damaged") from error
    if len(plain) != size:
        raise Misfit("its compressed bytes are cut short")
    return plain
