"""Reads a GUID, a prefix or an instance handle as the vendors and tools print it."""

import re

from ..errors import InputError
from ..wire import entities, vendors

#: Several times the longest form, which is a 24-byte Gid as a list.
MAX_LENGTH = 400
ACCEPTED = (
    "give 12, 16 or 24 bytes, as in 01.0f.bd.21.39.30.aa.bb.03.00.02.00|0.0.1.c1 (Fast DDS), "
    "110b2d2:ef55130d:74cc0ce6:1c1 (Cyclone), 0x0101BD21,0x3930AABB,0x03000200:0x000001C1 (Connext), "
    "1065924113:720:1:449 (OpenSplice), 010fbd213930aabb03000200 (Wireshark), "
    "or bytes parted by dots, colons or spaces (ROS 2)"
)
_LABEL = re.compile(r"^[a-z_. ]*(guid|gid|prefix|handle)[a-z_. ]*[:= ]")
_WRAPPING = " \t\r\n\ufeff\"'`“”‘’()[]{}<>,;."  # noqa: RUF001
#: How much of a log's line is searched.
MAX_LINE = 10_000
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
#: OpenSplice's serial counts how often a local id was used before.
_LARGEST_SERIAL = 9999
_BYTE, _WORD = "[0-9a-f]{1,2}", "[0-9a-f]{1,8}"
_PUNCTUATED_FORMS = (
    rf"{_BYTE}(?:\.{_BYTE}){{11,}}(?:\|{_BYTE}(?:\.{_BYTE}){{3}})?",
    rf"{_BYTE}(?::{_BYTE}){{11,}}",
    r"[0-9]{5,10}(?::[0-9]{1,10}){3}",
    rf"[0-9a-f]{{7,8}}(?::{_WORD}){{3}}",
    rf"0x{_WORD}(?:, ?0x{_WORD}){{2}}(?:[:,] ?0x{_WORD})?",
    r"[0-9a-f]{8}(?:[. ][0-9a-f]{8}){2,3}",
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"[0-9]{1,3}(?:, *[0-9]{1,3}){11,}",
)
_PLAIN_FORMS = (r"(?:0x)?[0-9a-f]{24}(?:[0-9a-f]{8})?", r"[0-9a-f]{1,3}(?: +[0-9a-f]{1,3}){11,}")
#: Plain digits may be anything, such as a hash, so they count only in a line that has no punctuated form.
_IN_A_LINE = [
    re.compile(rf"(?<![0-9a-z])(?<![0-9][.:|])(?:{'|'.join(forms)})(?![0-9a-z]|[.:|][0-9a-f]+\b)")
    for forms in (_PUNCTUATED_FORMS, _PLAIN_FORMS)
]


class AmbiguousGuid(InputError):
    """The numbers of a GUID could be decimal or hex."""


def find_guids(text: str) -> list[bytes]:
    """Return the GUID if the whole text is one.

    Otherwise return the different GUIDs that it contains, as in a line of a log.
    """
    try:
        return [parse_guid(text)]
    except AmbiguousGuid:
        raise
    except InputError:
        line = _TERMINAL_COLOUR.sub("", text[:MAX_LINE].lower())
        if len(line.split()) > 1:
            for pattern in _IN_A_LINE:
                if found := _parsed_matches(pattern, line):
                    return found
        raise


def _parsed_matches(pattern: re.Pattern[str], line: str) -> list[bytes]:
    found = []
    for match in pattern.finditer(line):
        try:
            found.append(parse_guid(match[0]))
        except AmbiguousGuid:
            raise
        except InputError:
            continue
    whole = {guid[:12] for guid in found if len(guid) == 16}
    return [guid for guid in dict.fromkeys(found) if guid not in whole]


def parse_guid(text: str) -> bytes:
    """Return the 12 bytes of a prefix, or the 16 of a GUID."""
    found = _read(text) if len(text) <= MAX_LENGTH else None
    if found and len(found) == 24 and not any(found[16:]):  # ROS 2 pads a Gid up to Humble
        return found[:16]
    if found and len(found) in (12, 16):
        return found
    shown = repr(text if len(text) <= 80 else text[:77] + "...")
    if found and len(found) == 8:
        raise InputError(f"{shown} has 8 bytes, like Cyclone's instance handles, which hold no GUID; {ACCEPTED}")
    raise InputError(f"{shown} is not a GUID; {ACCEPTED}")


def _read(text: str) -> bytes | None:
    text = _LABEL.sub("", text.lower().strip(_WRAPPING)).strip(_WRAPPING + ":=")
    if re.fullmatch(r"(0|[1-9][0-9]*)([\s,]+(0|[1-9][0-9]*)){11,}", text):
        return _read_decimals(text)
    if words := _decimal_words(text):
        return words
    before, bar, after = text.partition("|")
    head = _joined(_groups(before))
    if not bar:
        return head
    groups = _groups(after)
    entity = _padded(groups, 1 if len(groups) == 4 else 4)
    return head + entity if head and entity and (len(head), len(entity)) == (12, 4) else None


def _decimal_words(text: str) -> bytes | None:
    """Read OpenSplice's form, which is Cyclone's in decimal: a system id, a local id, a serial and an entity id.

    Eight digits or fewer could be hex. They are if the third word is random, or if only hex gives an entity's kind.
    """
    if not re.fullmatch(r"[1-9][0-9]{4,9}(:(0|[1-9][0-9]{0,9})){2,3}", text):
        return None
    words = [int(word) for word in text.split(":")]
    has_hex_kind = (
        len(words) == 4 and entities.is_user(int(text[-2:].lstrip(":"), 16)) and not entities.is_user(words[3])
    )
    is_hex = text.index(":") <= 8 and (words[2] > _LARGEST_SERIAL or has_hex_kind)
    return None if is_hex or max(words) >> 32 else b"".join(word.to_bytes(4, "big") for word in words)


def vendor_by_form(guid: bytes, text: str) -> bytes | None:
    """Guess the vendor from the way in which a text prints a GUID. Only OpenSplice prints decimal words."""
    words = ":".join(str(int.from_bytes(guid[at : at + 4], "big")) for at in range(0, 12, 4))
    return vendors.OPENSPLICE if words in text else None


def _read_decimals(text: str) -> bytes | None:
    """Read a Gid as Python, NumPy or a stream prints it. Hex with no letter and no leading zero looks the same."""
    numbers = [int(number) for number in re.findall("[0-9]+", text)]
    if "," not in text and 10 <= max(numbers) < 100 and len(numbers) in (12, 16, 24):
        raise AmbiguousGuid(
            f"{' '.join(text.split())!r} is ambiguous: the numbers may be decimal or hex;"
            " part them by commas for decimal, or by dots for hex"
        )
    return bytes(numbers) if max(numbers) < 256 else None


def _groups(text: str) -> list[str]:
    groups = [group.removeprefix("0x") for group in re.split(r"\s*[.:,-]\s*|\s+", text.strip())]
    return groups if all(re.fullmatch("[0-9a-f]+", group) for group in groups) else []


def _padded(groups: list[str], size: int) -> bytes | None:
    """Join groups that are each a number of `size` bytes, and may have lost their leading zeros."""
    if any(len(group) > 2 * size for group in groups):
        return None
    return b"".join(int(group, 16).to_bytes(size, "big") for group in groups)


def _joined(groups: list[str]) -> bytes | None:
    widths = [len(group) for group in groups]
    if len(groups) >= 12:
        return _padded(groups, 1)
    if len(groups) in (3, 4) and max(widths) > 4:  # with narrower groups it is an IP address, or a piece of a GUID
        return _padded(groups, 4)
    if len(groups) == 2 and widths[0] == 24 and (entity := _padded(groups[1:], 4)):
        return bytes.fromhex(groups[0]) + entity
    if len(groups) == 1 and widths[0] % 2:  # only a vendor id shows that it is the first digit that is missing
        whole = bytes.fromhex("0" + groups[0])
        return whole if whole[:2] in vendors.NAMES else None
    if len(groups) == 1 or set(widths) in ({4}, {8}, {16}) or widths == [8, 4, 4, 4, 12]:
        return bytes.fromhex("".join(groups))
    return None
