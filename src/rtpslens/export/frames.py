"""The frames as pcapng, with the findings as comments and the hosts' names, for Wireshark."""

import re
from collections import Counter
from collections.abc import Sequence
from ipaddress import ip_address
from typing import IO

import numpy as np

from ..common.terminal import printable
from ..common.wording import counted
from ..packets import Batch, PcapngWriter
from ..packets.fields.expert import findings_in
from ..packets.fields.values import TOPIC_NAME
from ..report.records import Finding, Report
from ..wire import ros
from .reading import Reading

#: Wireshark cuts a host's name here.
_LONGEST_NAME = 63


def _comment(findings: Sequence[Finding]) -> str:
    return "\n".join(printable(f"rtpslens {f.severity} {f.rule}: {f.message} Fix: {f.fix}") for f in findings)


def _host_names(report: Report) -> dict[bytes, str]:
    """Name each address that belongs to exactly one host.

    A host with no name is named by its id in the report and by its programs.
    """
    owners = Counter(address for host in report.hosts for address in host.addresses)
    bearers = Counter(name for host in report.hosts for name in host.names)
    runs = {row.host: row.ros_nodes[0] for row in reversed(report.participants) if row.ros_nodes and not row.is_tool}
    names = {}
    for host in report.hosts:
        known = host.names[0] if host.names else runs.get(host.id, "")
        for address in host.addresses:
            name = known if host.names and bearers[known] == 1 else f"{host.id}-{known or address}"
            if owners[address] == 1 and not ip_address(address).is_loopback:
                names[ip_address(address).packed] = re.sub(r"[^\w.]+", "-", name, flags=re.ASCII)[:_LONGEST_NAME]
    return names


def _narrowed(reading: Reading, batch: Batch) -> Batch:
    """Return the selected frames and their topics' announcements, from which Wireshark learns the names."""
    names = TOPIC_NAME.column(batch)
    topics = {topic.name for topic in reading.report.topics}
    announces = np.fromiter((ros.plain_topic(name) in topics for name in names.values), bool, len(names.at))
    return batch.only(reading.wanted_frames(batch) | batch.mask(names.frame[announces]))


def write_pcapng(reading: Reading, file: IO[bytes]) -> list[str]:
    reader = reading.reader({"names"})
    reader.context.cite(reading.whole_report.findings)
    writer, shown = PcapngWriter(reader, file.write, _host_names(reading.whole_report), "export"), set[int]()
    for matching in reader.matching(reading.choose):
        batch = _narrowed(reading, matching) if reading.is_narrowed else matching
        found = findings_in(batch)
        shown.update(id(finding) for findings in found.values() for finding in findings)
        writer.add(batch, {row: _comment(findings) for row, findings in found.items()})
    writer.close()
    missing = Counter(finding.rule for finding in reading.report.findings if id(finding) not in shown)
    return [
        f"{counted(len(shown), 'finding')} as comments; list them with the filter frame.comment",
        *(f"left out: {counted(n, 'finding')} of {rule}, with no frame in the file" for rule, n in missing.items()),
    ]
