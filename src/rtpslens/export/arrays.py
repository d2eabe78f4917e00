"""Arrow's arrays from buffers. `pa.array` would load pandas, which takes longer than a small export, and 40 MB."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa


def bitmap(flags: Any) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def text_array(texts: Sequence[str | None]) -> Any:
    encoded = [(text or "").encode(errors="replace") for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    present = bitmap([text is not None for text in texts]) if None in texts else None
    buffers = [present, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)
