"""Checks an anonymous copy against its original: the same diagnosis, and none of the secrets."""

import ipaddress
import json
import re
import subprocess
from collections import Counter

import rtpslens
from rtpslens.anonymize.copying import write_copy
from rtpslens.anonymize.key import Key
from rtpslens.capture import source_of
from rtpslens.model.basics.addresses import is_container, is_stock
from rtpslens.model.identity.hosts import STOCK_HOST_NAMES
from rtpslens.wire import ros, vendors

STOCK_NAMES = {name for vendor in vendors.KNOWN for name in (*vendor.stock_names, *vendor.services.participant_names)}
#: These rest on the contents of samples, or on descriptions of types.
PAYLOAD_RULES = {"tf-conflict", "stale-stamps", "action-aborted", "lifecycle-failed"}


def copy_of(original, path, seed=1, **options):
    key = Key(bytes([seed]) * 32)
    return key, write_copy(source_of(original), path, key, **options)


def diagnosis(report, key=None):
    """Hosts, processes, statuses and findings, with stand-ins translated back."""
    prefixes = key.stand_ins.get("prefixes", {}) if key else {}

    def original(name):
        return prefixes.get(name[:24], name[:24]) + name[24:]

    def groups(relation):
        rows = report.participants
        values = {getattr(row, relation) for row in rows}
        return sorted(sorted(original(r.guid_prefix) for r in rows if getattr(r, relation) == v) for v in values)

    return {
        "hosts": groups("host"),
        "processes": groups("process"),
        "participants": [
            (original(r.guid_prefix), r.state, r.domain, r.participant_id, r.reuse_counter, len(r.ros_nodes or ()))
            for r in report.participants
        ],
        "submessages": report.capture.submessages,
        "topics": sorted(
            (sorted(map(original, t.writers + t.readers)), t.status, t.samples, t.bytes) for t in report.topics
        ),
        "findings": sorted(
            (f.rule, f.severity, sorted(map(original, f.subjects)))
            for f in report.findings
            if f.rule not in PAYLOAD_RULES
        ),
    }


def secrets_of(report):
    """The bytes by which the original names anyone."""
    words = [name for host in report.hosts for name in (*host.names, *host.machine_ids) if name not in STOCK_HOST_NAMES]
    words += [process.program for process in report.processes if process.program not in ros.TOOL_PROGRAMS]
    words += [row.name for row in report.participants if row.name not in STOCK_NAMES]
    words += [
        node
        for row in report.participants
        for node in row.ros_nodes or ()
        if not re.search("_ros2cli|launch_ros", node)
    ]
    for endpoint in report.endpoints:
        if not ros.is_stock(endpoint.topic) and not re.search(
            "(^|/)(tf|tf_static|clock|cmd_vel)$", endpoint.topic or ""
        ):
            words += [endpoint.topic, *(endpoint.qos.partitions if endpoint.qos else ())]
            words += [] if re.match("(action|tf2|lifecycle)_msgs|rcl_", endpoint.type or "") else [endpoint.type]
    found = {word.encode() for word in words if word and len(word) > 4}
    found |= {bytes.fromhex(row.guid_prefix) for row in report.participants if "5f4550524f" not in row.guid_prefix}
    addresses = {ip for host in report.hosts for ip in host.addresses if is_container(ip) or not is_stock(ip)}
    return found | {ipaddress.ip_address(ip).packed for ip in addresses}


def leaks(report, copy):
    """The secrets that are in the copy's bytes, or in the report that is made of it after reassembly."""
    content = copy.read_bytes() + json.dumps(json.loads(rtpslens.analyze(copy).to_json())["endpoints"]).encode()
    return sorted(secret for secret in secrets_of(report) if secret in content)


def tshark_faults(path):
    """How many frames tshark calls malformed, and how many have a bad checksum."""
    checks = [f"-o{protocol}.check_checksum:TRUE" for protocol in ("ip", "udp", "tcp")]
    bad = " || ".join(f"{protocol}.checksum.status == 0" for protocol in ("ip", "udp", "tcp", "icmp", "icmpv6"))
    command = ["tshark", "-n", "-r", path, *checks, "-Y", f"_ws.malformed || {bad}", "-Tfields", "-e_ws.malformed"]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    return Counter("malformed" if line else "checksum" for line in lines)
