"""Reads a GUID, a prefix or an instance handle as the vendors and tools print it."""

import re

from ..errors import InputError
from ..wire import vendors

#: Several times the longest form, which is a 24-byte Gid as a list.
MAX_LENGTH = 400
ACCEPTED = (
    "give 12, 16 or 24 bytes, as in 01.0f.bd.21.39.30.aa.bb.03.00.02.00|0.0.1.c1 (Fast DDS), "
    "110b2d2:ef55130d:74cc0ce6:1c1 (Cyclone), 0x0101BD21,0x3930AABB,0x03000200:0x000001C1 (Connext), "
    "010fbd213930aabb03000200 (Wireshark), or bytes parted by dots, colons or spaces (ROS 2)"
)
_LABEL = re.compile(r"^[a-z_. ]*(guid|gid|prefix|handle)[a-z_. ]*[:= ]")
_WRAPPING = " \t\r\n\ufeff\"'`“”‘’()[]{}<>,;."  # noqa: RUF001


def parse_guid(text: str) -> bytes:
    """The 12 bytes of a prefix, or the 16 of a GUID."""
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
    if re.fullmatch(r"(0|[1-9][0-9]*)(\s*,\s*(0|[1-9][0-9]*)){11,}", text):  # a Gid as Python prints it
        numbers = [int(number) for number in text.split(",")]
        return bytes(numbers) if max(numbers) < 256 else None
    before, bar, after = text.partition("|")
    head = _joined(_groups(before))
    if not bar:
        return head
    groups = _groups(after)
    entity = _padded(groups, 1 if len(groups) == 4 else 4)
    return head + entity if head and entity and (len(head), len(entity)) == (12, 4) else None


def _groups(text: str) -> list[str]:
    groups = [group.removeprefix("0x") for group in re.split(r"\s*[.:,-]\s*|\s+", text.strip())]
    return groups if all(re.fullmatch("[0-9a-f]+", group) for group in groups) else []


def _padded(groups: list[str], size: int) -> bytes | None:
    """Each group is a number of `size` bytes, which may have lost its leading zeros."""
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
