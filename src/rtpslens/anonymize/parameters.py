"""Rewrites parameter lists. `wire.sensitivity` says which bytes stay and which get a stand-in. The rest are zeros."""

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

from construct import ConstructError

from ..wire import extensions, prefixes, security, sensitivity, tool, vendors
from ..wire.parameters import Pid, parameter_header, split_parameters
from ..wire.primitives import TCP_V4, Locator, Order, ip_text, types
from ..wire.type_information import type_ids
from .addresses import Addresses
from .guids import Guids
from .key import Key
from .names import Names

#: A description of a type cannot be zeros, so its parameter becomes padding.
_TYPE_DESCRIPTIONS = re.compile("TYPE_OBJECT|TYPE_?CODE")
_STRING_LISTS = ("PARTITION", "TOPIC_ALIASES")
_LOCATOR_SIZE = 24
#: A type id that is a hash starts on a word, with the byte for a minimal or a complete type.
_HASHED_TYPE_KINDS, _TYPE_ID_SIZE = (0xF1, 0xF2), 15
#: Where the text of PID 0x8007 starts in Cyclone DDS and OpenSplice: host/version/build host/target.
_VERSION_TEXT_AT = 20
_VERSION = re.compile(rb"V?\d+(\.\d+)+(p\d+)?(OSS)?")
#: The class of a token of the builtin security plugins, such as `DDS:Auth:PKI-DH:1.0+Req`.
STANDARD_CLASS = re.compile(
    r"DDS:(Auth:PKI-DH|Access:Permissions|Crypto:AES.GCM.GMAC)[:.\d]*(\+(Req|Reply|Final|AuthReq))?"
)
_AUTHORITY_KEYS: dict[int, bytes] = {pid: key.encode() for pid, key in security.AUTHORITY_PROPERTIES.values()}
_TYPE_HASH = re.compile(rb"(?<==)(RIHS\w\w_)?(\w+)")


def strings_in(value: bytes, at: int, order: Order) -> Iterator[slice]:
    """Yield where the text of each CDR string lies, from `at` to the end of `value`."""
    while (at := at + -at % 4 + 4) <= len(value):
        (size,) = struct.unpack_from(f"{order}L", value, at - 4)
        if at + size > len(value):
            return
        yield slice(at, at + len(value[at : at + size].partition(b"\0")[0]))
        at += size


def with_strings(value: bytes, at: int, order: Order, *rewrites: Callable[[bytes], bytes]) -> bytes:
    """Rewrite the CDR strings from `at` on, each with its function.

    The last function is used for all remaining strings. The bytes after the strings become zeros.
    """
    out = bytearray(value[:at].ljust(len(value), b"\0"))
    for index, text in enumerate(strings_in(value, at, order)):
        out[text.start - 4 : text.stop] = value[text.start - 4 : text.start] + rewrites[min(index, len(rewrites) - 1)](
            value[text]
        )
    return bytes(out)


class ParameterRewriter:
    def __init__(self, key: Key, addresses: Addresses, guids: Guids, names: Names) -> None:
        self._key, self._addresses, self._guids, self._names = key, addresses, guids, names
        self._parameter = lru_cache(1 << 13)(self._rewritten)

    def rewrite(self, data: bytes, order: Order, vendor: bytes, is_inline: bool, is_discovery: bool) -> bytes:
        parameters, _ = split_parameters(data, order)
        vendor = next((item.value[:2] for item in parameters if item.pid == Pid.VENDOR_ID), vendor)
        out = b"".join(
            [self._parameter(item.pid, item.value, order, vendor, is_inline, is_discovery) for item in parameters]
        )
        last_header = data[len(out) : len(out) + 4]  # the sentinel, or the header of a parameter that is cut short
        return (out + last_header).ljust(len(data), b"\0")

    def _rewritten(
        self, pid: int, value: bytes, order: Order, vendor: bytes, is_inline: bool, is_discovery: bool
    ) -> bytes:
        known_name, schema = extensions.any_parameter(pid, order, vendor, is_inline)
        name, out = known_name or "", bytearray(len(value))
        if pid == Pid.KEY_HASH:
            out[:16] = self._guids.guid(value[:16]) if is_discovery and len(value) >= 16 else self._drawn(value[:16])
        elif _TYPE_DESCRIPTIONS.search(name):
            pid = Pid.PAD
        elif not is_inline and pid in _AUTHORITY_KEYS:
            out[:] = self._token(value, order, _AUTHORITY_KEYS[pid])
        else:
            with suppress(ConstructError):
                for start, end, kind in sensitivity.value_spans(name, schema, value, order):
                    if name == "PROPERTY_LIST":
                        start += -start % 4  # past the padding of the string before
                    shown = self._shown(name, kind, value[start:end], order, vendor)
                    out[start:end] = shown[: end - start].ljust(end - start, b"\0")
        return parameter_header(order).layout.pack(pid, len(value)) + bytes(out[: len(value)])

    def _drawn(self, value: bytes) -> bytes:
        return self._key.draw("hash", value, len(value))

    def _shown(self, name: str, kind: sensitivity.Sensitivity, value: bytes, order: Order, vendor: bytes) -> bytes:
        """Return the stand-in for bytes of a parameter that are no secret, but may identify someone."""
        if name == "PROPERTY_LIST":
            return self._property(kind, value, order)
        if name == "USER_DATA":
            return self._user_data(kind, value)
        if name == "TYPE_INFORMATION":
            return self._type_information(value, order)
        if kind is sensitivity.HARMLESS:
            return value
        if kind is sensitivity.ADDRESS:
            return self.locator(value, order, vendor)
        if kind is sensitivity.NAME:
            return self._name(name, value, order)
        if name == "DATA_SHARING":  # a count, then ids that are hashes of MAC addresses
            return value[:4] + b"".join(self._drawn(value[at : at + 8]) for at in range(4, len(value), 8))
        return self._guids.guid(value[:24]) if len(value) >= 16 else b""  # a sequence number may follow the GUID

    def _name(self, name: str, value: bytes, order: Order) -> bytes:
        names = self._names
        if name in _STRING_LISTS:
            return with_strings(value, 4, order, names.plain)
        if name == "VERSION_INFO":
            return with_strings(value, _VERSION_TEXT_AT, order, self._version_text)
        if name == "CONTENT_FILTER_PROPERTY":
            return with_strings(value, 0, order, names.topic, names.topic, names.plain)
        return with_strings(
            value, 0, order, {"TOPIC_NAME": names.topic, "TYPE_NAME": names.type}.get(name, names.plain)
        )

    def _token(self, value: bytes, order: Order, authority_key: bytes) -> bytes:
        """Keep the plugin's class, and replace each part of the CA's name with a stand-in, so that different CAs
        stay different.
        """
        plugin = next(strings_in(value, 0, order), None)
        if plugin is None:
            return bytes(len(value))
        count_at = plugin.stop + 1 + -(plugin.stop + 1) % 4
        plain = self._names.plain
        out = with_strings(
            value[:count_at],
            0,
            order,
            lambda text: text if STANDARD_CLASS.fullmatch(text.decode("latin-1")) else plain(text),
        )
        texts = [value[text] for text in strings_in(value, count_at + 4, order)]
        if authority := dict(zip(texts[::2], texts[1::2], strict=False)).get(authority_key):
            stand_in = re.sub(rb"[^/,\s](?:[^/,]*[^/,\s])?", lambda part: plain(part[0]), authority)
            out += struct.pack(f"{order}L", 1)
            for text in (authority_key, stand_in):
                out += bytes(-len(out) % 4) + struct.pack(f"{order}L", len(text) + 1) + text + b"\0"
        return out[: len(value)].ljust(len(value), b"\0")

    def _version_text(self, text: bytes) -> bytes:
        return b"/".join(
            part if index == 1 and _VERSION.fullmatch(part) else self._names.plain(part)
            for index, part in enumerate(text.split(b"/"))
        )

    def _property(self, kind: sensitivity.Sensitivity, value: bytes, order: Order) -> bytes:
        if kind is sensitivity.HARMLESS:
            return value
        rewrite = self._names.plain if kind is sensitivity.NAME else self._guid_text
        return with_strings(value, 0, order, lambda key: key, rewrite)

    def _guid_text(self, text: bytes) -> bytes:
        """Fast DDS writes a GUID as `01.0f.….00|0.0.1.c1`."""
        if parts := re.fullmatch(rb"((?:[0-9a-f]{2}\.){11}[0-9a-f]{2})(\|[0-9a-f.]+)", text):
            return self._guids.prefix(bytes.fromhex(parts[1].decode().replace(".", ""))).hex(".").encode() + parts[2]
        return self._names.plain(text)

    def _user_data(self, kind: sensitivity.Sensitivity, entry: bytes) -> bytes:
        if tool.is_tool(entry):
            return entry
        key, equals, value = entry.partition(b"=")
        if kind is sensitivity.NAME:
            return key + equals + self._names.plain(value[:-1]) + value[-1:]
        return _TYPE_HASH.sub(lambda found: (found[1] or b"") + self._hash_text(found[2]), entry)

    def _hash_text(self, digits: bytes) -> bytes:
        """Replace a type's hash, which would reveal a well-known type. Zeros mean that there is no hash."""
        return self._drawn(digits).hex().encode()[: len(digits)] if digits.strip(b"0") else digits

    def _type_information(self, value: bytes, order: Order) -> bytes:
        """Replace the type ids. Equal types keep equal ids. The types that they depend on all get the same id."""
        own, out, at = type_ids(value, order), bytearray(value), 0
        while at + _TYPE_ID_SIZE <= len(value):
            type_id = value[at : at + _TYPE_ID_SIZE]
            if type_id[0] in _HASHED_TYPE_KINDS:
                out[at + 1 : at + _TYPE_ID_SIZE] = (
                    self._drawn(type_id)[1:] if type_id in own else b"\1" * (_TYPE_ID_SIZE - 1)
                )
                at += _TYPE_ID_SIZE - 3
            at += 4
        return bytes(out)

    def locator(self, value: bytes, order: Order, vendor: bytes) -> bytes:
        """Return the stand-in for a locator. Its kind and its port are not changed."""
        if len(value) < _LOCATOR_SIZE:
            return b""
        locator: Locator = types(order).locator.parse(value)
        address = locator.address
        if vendor == vendors.FAST_DDS and (host_id := prefixes.shared_memory_host_id(locator)):
            return value[:9] + self._guids.host_id(host_id) + bytes(13)
        standard = vendors.of(vendor).standard_locator(locator)
        if standard.ip is None:
            return value[:8] + (self._drawn(address) if any(address) else address)
        if standard.ip != ip_text(address[12:]) or not any(address):
            return value[:8] + self._addresses.ip(address)
        # Fast DDS puts a TCP locator's public address before the local one, and Connext a marker and a port.
        if standard.kind == TCP_V4 and vendor == vendors.FAST_DDS:
            return value[:8] + bytes(8) + self._addresses.ip(address[8:12]) + self._addresses.ip(address[12:])
        marker = address[8:12] if standard.kind == TCP_V4 else bytes(4)
        return value[:8] + bytes(8) + marker + self._addresses.ip(address[12:])
