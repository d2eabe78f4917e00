"""What the inspector needs of the place where its frames are kept."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, TypeAlias, TypeVar

from ..packets.batch import Batch


@dataclass(eq=False)
class Chunk:
    """Some consecutive frames, which are read as one batch. A position counts frames from 0, through all the files."""

    first: int
    """The position of the first frame."""
    count: int
    last_time: int
    last_numbers: dict[int, int]
    """For each file that it has frames of, the number of the last."""

    @property
    def end(self) -> int:
        return self.first + self.count


_Chunk = TypeVar("_Chunk", bound=Chunk)


def chunk_at(chunks: list[_Chunk], position: int) -> int:
    """Return the index of the last chunk that starts at or before a position, or -1."""
    return bisect_right(chunks, position, key=lambda chunk: chunk.first) - 1


def chunk_from(chunks: list[_Chunk], position: int) -> int:
    """Return the index of the first chunk that starts at or after a position."""
    return bisect_left(chunks, position, key=lambda chunk: chunk.first)


class FrameStore(ABC, Generic[_Chunk]):
    """The frames, in chunks. One thread adds chunks, and any thread reads them."""

    def __init__(self) -> None:
        self.chunks: list[_Chunk] = []
        """The chunks. The list grows in place, and is replaced when old chunks are dropped."""
        self.recall = lru_cache(maxsize=4)(self.read)

    @abstractmethod
    def read(self, chunk: _Chunk) -> Batch:
        """Return a chunk's frames. `recall` does the same, and remembers the last few."""

    @property
    def frames(self) -> int:
        """The number of frames so far, with those that were dropped."""
        return self.chunks[-1].end if self.chunks else 0

    def __iter__(self) -> Iterator[Batch]:
        return map(self.read, self.chunks)

    def close(self) -> None:
        self.chunks = []
        self.recall.cache_clear()


AnyStore: TypeAlias = FrameStore[Any]
