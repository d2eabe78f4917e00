"""Vendor ids, as the DDS Foundation assigns them."""

CONNEXT = b"\x01\x01"
OPENSPLICE = b"\x01\x02"
OPENDDS = b"\x01\x03"
FAST_DDS = b"\x01\x0f"
CYCLONE = b"\x01\x10"
DUST = b"\x01\x14"

NAMES = {
    CONNEXT: "Connext",
    OPENSPLICE: "OpenSplice",
    OPENDDS: "OpenDDS",
    b"\x01\x04": "Mil-DDS",
    b"\x01\x05": "InterCOM",
    b"\x01\x06": "CoreDX",
    b"\x01\x07": "Lakota",
    b"\x01\x08": "ICOUP",
    b"\x01\x09": "Diamond DDS",
    b"\x01\x0a": "Connext Micro",
    b"\x01\x0b": "Vortex Cafe",
    b"\x01\x0c": "Vortex Gateway",
    b"\x01\x0d": "Vortex Lite",
    b"\x01\x0e": "Qeo",
    FAST_DDS: "Fast DDS",
    CYCLONE: "Cyclone DDS",
    b"\x01\x11": "GurumDDS",
    b"\x01\x12": "RustDDS",
    b"\x01\x13": "ZRDDS",
    DUST: "Dust DDS",
    b"\x01\x15": "Safe DDS",
    b"\x01\x20": "Vortex Cloud",
    b"\x01\xaa": "HDDS",  # self-chosen
    b"\x0d\x25": "embeddedRTPS",  # self-chosen
}


def name(vendor_id: bytes) -> str:
    return NAMES.get(vendor_id) or f"vendor {vendor_id.hex()}"
