"""Decodes the standard messages that the model reads. The decoder loads with the first of them."""

from typing import Any


def decoded(name: str, payload: bytes, header_size: int = 0) -> dict[str, Any] | None:
    from ...payload import standard

    return standard.decode(name, payload, header_size)
