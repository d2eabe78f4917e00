"""Holds bytes in less memory, with Zstandard at its quickest."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd


class Packer:
    """For one thread. It keeps its work space, which takes longer to make than a few frames take to compress."""

    def __init__(self) -> None:
        self._compressor = zstd.ZstdCompressor(1)

    def pack(self, content: bytes | memoryview) -> "Packed":
        return Packed(self._compressor.compress(content, zstd.ZstdCompressor.FLUSH_FRAME))


class Packed:
    def __init__(self, compressed: bytes) -> None:
        self._compressed, self.size = compressed, len(compressed)

    def unpacked(self) -> bytes:
        return zstd.decompress(self._compressed)
