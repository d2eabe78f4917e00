"""What is particular to each DDS implementation.

To add one, describe it as a `Vendor` and list it in `KNOWN`. Code elsewhere asks `of(vendor_id)` for a fact, and
compares ids only where it is about a feature that one product alone has.
"""

from . import connext, cyclone, dust, fast_dds, opendds, opensplice
from .vendor import Encoding, Matching, PrefixLayout, Vendor, opaque_parameters

__all__ = ["KNOWN", "NAMES", "Encoding", "Matching", "PrefixLayout", "Vendor", "name", "named", "of"]

CONNEXT = connext.VENDOR.id
OPENSPLICE = opensplice.VENDOR.id
OPENDDS = opendds.VENDOR.id
FAST_DDS = fast_dds.VENDOR.id
CYCLONE = cyclone.VENDOR.id
DUST = dust.VENDOR.id

#: The DDS Foundation assigns the ids, but for the last two, which their authors chose.
KNOWN = (
    connext.VENDOR,
    opensplice.VENDOR,
    opendds.VENDOR,
    Vendor(b"\x01\x04", "Mil-DDS"),
    Vendor(b"\x01\x05", "InterCOM"),
    Vendor(b"\x01\x06", "CoreDX"),
    Vendor(b"\x01\x07", "Lakota"),
    Vendor(b"\x01\x08", "ICOUP"),
    Vendor(b"\x01\x09", "Diamond DDS"),
    Vendor(b"\x01\x0a", "Connext Micro"),
    Vendor(b"\x01\x0b", "Vortex Cafe"),
    Vendor(b"\x01\x0c", "Vortex Gateway"),
    Vendor(b"\x01\x0d", "Vortex Lite"),
    Vendor(b"\x01\x0e", "Qeo"),
    fast_dds.VENDOR,
    cyclone.VENDOR,
    Vendor(b"\x01\x11", "GurumDDS"),
    Vendor(b"\x01\x12", "RustDDS", announcement_period=10),
    Vendor(b"\x01\x13", "ZRDDS"),
    dust.VENDOR,
    Vendor(b"\x01\x15", "Safe DDS", parameters=opaque_parameters(0x9000, "SAFE_DDS_SIGNATURE")),
    Vendor(b"\x01\x16", "Federated Designs"),
    Vendor(b"\x01\x17", "Rocket Software"),
    Vendor(b"\x01\x18", "Bell DDS"),
    Vendor(b"\x01\x19", "int2DDS"),
    Vendor(b"\x01\x20", "Vortex Cloud"),
    Vendor(b"\x01\x23", "zzdds"),
    Vendor(b"\x01\xaa", "HDDS"),
    Vendor(b"\x0d\x25", "embeddedRTPS", sends_info_dst=False),
)
_BY_ID = {vendor.id: vendor for vendor in KNOWN}
NAMES = {vendor.id: vendor.name for vendor in KNOWN}


def of(vendor_id: bytes) -> Vendor:
    """Return the vendor with this id. An unknown one is taken to follow the specifications."""
    return _BY_ID.get(vendor_id) or Vendor(vendor_id, f"vendor {vendor_id.hex()}")


def name(vendor_id: bytes) -> str:
    return of(vendor_id).name


def named(text: str) -> Vendor | None:
    """Return the vendor that a user means by a name, an alias or a hex id, whatever its case and punctuation."""

    def plain(words: str) -> str:
        return "".join(filter(str.isalnum, words.lower())).removeprefix("0x").removesuffix("dds")

    wanted = plain(text)
    return next((each for each in KNOWN if wanted in map(plain, (each.name, each.id.hex(), *each.aliases))), None)
