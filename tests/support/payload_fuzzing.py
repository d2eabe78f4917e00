"""Fuzz targets for the decoder and the readers of types. tools/fuzz.py runs them, and the tests run their seeds."""

import re
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from recordings import CAPTURES, path_of
from rtpslens import InputError, packets, wire
from rtpslens.capture import source_of
from rtpslens.packets.fields.samples import samples_in
from rtpslens.payload import text
from rtpslens.payload.announced import descriptions
from rtpslens.payload.announced.catalogue import Catalogue
from rtpslens.payload.cdr import Misfit
from rtpslens.payload.comparison import differences
from rtpslens.payload.decoder import Decoder
from rtpslens.payload.files import Definitions, Unknown
from rtpslens.payload.idl.writer import IdlWriter
from rtpslens.payload.keys import Keys
from rtpslens.wire.discovery import TypeParameter
from rtpslens.wire.vendors import Encoding

IDL = CAPTURES / "dds" / "types-connext-connext-xcdr2.idl"
PARAMETERS = ("TYPE_OBJECT", "TYPECODE", "COMPRESSED_TYPE_OBJECT")
RECORDINGS = ("connext-connext-xcdr2", "connext-typecode", "fast29-typeobject", "cyclone-typeof")
_ENDPOINT = wire.parse_endpoint(wire.Parameters(b"", "<", b""), is_writer=True)


@cache
def _decoders():
    definitions = Definitions([IDL])
    return [Decoder(next(definitions.find(f"plant::{name}")).type, Encoding()) for name in ("Pump", "Valve", "Alarm")]


def _use(kind, payload):
    assert not any(each.breaks for each in differences(kind, kind))
    IdlWriter().lines(kind)
    Keys(kind, Encoding()).of_change(payload, payload[:16].ljust(16))
    with suppress(Misfit):
        text.outline(Decoder(kind, Encoding()).decode(payload, whole=False, spans=[]), kind)


def payloads(data: bytes) -> None:
    """A sample, read as each of three types."""
    for decoder in _decoders():
        with suppress(Misfit):
            text.outline(decoder.decode(data, spans=[]), decoder.type)
            decoder.decode(data, for_json=True), decoder.decode(data, {})


def descriptions_of_types(data: bytes) -> None:
    """A parameter that describes a type, or a TypeLookup reply."""
    for name in PARAMETERS:
        if announced := descriptions.announced_type(TypeParameter(name, data, "<")):
            _use(announced.type, b"\0\1\0\0" + bytes(200))
    catalogue = Catalogue()
    catalogue.add_lookup_reply(data)
    for hashed in re.findall(rb"(?s)[\xf1\xf2].{14}", data)[:4]:
        if definition := catalogue.definition(replace(_ENDPOINT, type_ids=frozenset([hashed]))):
            _use(definition.type, b"\0\7\0\0" + bytes(200))


def idl(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder, suppress(InputError, Unknown):
        Path(folder, "t.idl").write_bytes(data.replace(b"include", b""))  # or it would read other files
        _use(next(Definitions([Path(folder, "t.idl")]).find("Valve")).type, b"\0\1\0\0" + bytes(200))


def seeds(target: str) -> list[bytes]:
    if target == "idl":
        return [IDL.read_bytes()]
    found = []
    for name in RECORDINGS:
        reader = packets.Reader([source_of(path_of(f"dds/types-{name}"))])
        for batch in reader.matching(None):
            wanted = (0x000301C3,) if target != "payloads" else None
            samples = samples_in(batch)
            found += [each.payload for each in samples if wanted is None or each.conversation.writer_id in wanted]
        for endpoint in reader.analysis.system().endpoints if target != "payloads" else ():
            if parameter := endpoint.data and endpoint.data.type_parameter:
                is_compressed = "COMPRESSED" in parameter.name
                found.append(zlib.decompress(parameter.value[12:]) if is_compressed else parameter.value)
    return list(dict.fromkeys(found))
