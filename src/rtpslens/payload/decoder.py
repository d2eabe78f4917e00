"""Decodes serialized payloads of one type."""

import threading
from typing import Any

from ..wire import vendors
from ..wire.vendors import Encoding
from .cdr import Misfit, Reader, Span, plan_of
from .encapsulation import HEADER_SIZE, decompressed, representation_of
from .types import Struct, Union

#: ROS 2 serializes messages itself, whatever the vendor: a wide string counts characters of four bytes.
ROS_ENCODING = Encoding(xcdr1_wchar_size=4, xcdr1_wstring_counts_bytes=False)
#: Versions and settings change how a vendor encodes, so what does not fit its usual encoding is tried in these.
_ENCODINGS = tuple(dict.fromkeys((*(vendor.encoding for vendor in vendors.KNOWN), ROS_ENCODING)))


class Decoder:
    """Decodes the payloads of one type, as a writer with this encoding serializes them."""

    def __init__(self, kind: Struct | Union, encoding: Encoding, lenient: bool = False) -> None:
        self.type, self._plan, self._lenient = kind, plan_of(kind), lenient
        self._encodings = tuple(dict.fromkeys((encoding, *_ENCODINGS)))
        self._origins = (HEADER_SIZE, 0) if encoding.may_align_from_header else (HEADER_SIZE,)
        self._readers: dict[tuple[bytes, bool, int], list[tuple[Reader, int]]] = {}

    def decode(
        self,
        payload: bytes,
        wanted: Any = True,
        *,
        skip: int = 0,
        whole: bool = True,
        for_json: bool = False,
        spans: list[Span] | None = None,
    ) -> dict[str, Any]:
        """Return the value of a payload with its encapsulation header, or raise `Misfit`.

        `skip` is the size of a service's header. `Reader` explains the other arguments.
        """
        if payload[3:4] > b"\3":
            payload = decompressed(payload)
        key = payload[:2], for_json, threading.get_ident()
        readers = self._readers.get(key) or self._readers.setdefault(key, self._readers_for(payload, for_json))
        first_misfit, earlier_spans = None, len(spans or ())
        for reader, origin in readers:
            try:
                value: dict[str, Any] = reader.read(
                    self._plan, payload, origin, HEADER_SIZE + skip, wanted, whole, spans
                )
                return value
            except Misfit as misfit:
                first_misfit = first_misfit or misfit
                if spans:
                    del spans[earlier_spans:]
        assert first_misfit
        raise first_misfit

    def _readers_for(self, payload: bytes, for_json: bool) -> list[tuple[Reader, int]]:
        """Return the ways to read payloads with this header, the likeliest first, each with its origin of alignment."""
        xcdr2, sent = representation_of(payload)
        declared = self.type.extensibility
        if not self._lenient and ((sent == "mutable") != (declared == "mutable")):
            raise Misfit(f"the sample is {sent or 'not mutable'}, and the type is {declared or 'not mutable'}")
        defaults = (sent != "final", sent == "final") if xcdr2 else (False,)
        return [
            (Reader(encoding, bool(payload[1] & 1), xcdr2, appendable, self._lenient, for_json), origin)
            for encoding in self._encodings
            for origin in self._origins
            for appendable in defaults
        ]
