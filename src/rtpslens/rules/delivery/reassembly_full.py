"""Datagrams that never came whole fill the receiver's memory for IP reassembly.

**On the wire.** Within 30 s, one address is sent more IP fragments of datagrams that never come whole than fit into
4 MB, which is Linux's default limit. Other split datagrams do come whole. If rtpslens recorded on the receiver, its own
limit and time are used.

**Why it matters.** Linux keeps those fragments for 30 s. While its memory is full it drops every split datagram, even
one that arrives whole, so a short loss freezes large topics for half a minute. A capture still shows those datagrams.

**Not reported.** Fewer fragments, which is `ip-fragmentation`. A receiver whose ICMP messages show that it gives
fragments up sooner. Any other capture cannot show whether the limit was raised.

**Severity.** Warning.

**Fix.** On the receiver, lower `net.ipv4.ipfrag_time` and raise `net.ipv4.ipfrag_high_thresh`. Or keep messages within
the MTU, so that IP splits none.
"""

from collections.abc import Iterator

from ...common.units import size
from ...common.wording import listed
from ...model import Endpoint, Evidence, System
from ...model.breaks.base import Break, Kind
from ...model.contrasts.reassembly import full_reassembly, split_datagram_targets
from ...wire.primitives import ip_text
from ..advice import setting
from ..base import Cause, Problem

KINDS: tuple[Kind, ...] = ("incomplete-samples", "incomplete-datagrams")


def check(system: System) -> Iterator[Problem]:
    by_target: dict[bytes, dict[Break, Endpoint]] = {}
    queueing = {at.senders[0] for at in system.breaks if at.kind == "queued"}  # a full link is their cause
    for at in (at for at in system.breaks if at.kind in KINDS and not at.doubt and at.senders[0] not in queueing):
        if isinstance(writer := at.senders[0], Endpoint):
            for target in split_datagram_targets(system, writer):
                by_target.setdefault(target, {})[at] = writer
    for target, breaks in by_target.items():
        if (full := full_reassembly(system, target, next(iter(breaks.values())))) is None:
            continue
        address, writers = ip_text(target), list(dict.fromkeys(breaks.values()))
        room = f"its limit of {size(full.limit)}" if full.limit else "Linux keeps by default"
        message = (
            f"Lost IP fragments of {listed(each.topic_name or each.label for each in writers)} left {full.fragments:,}"
            f" other fragments waiting at {address}. From {system.seconds(full.full.time):.1f} s, that is more than"
            f" {room}. It then drops split datagrams for up to 30 s, even those that arrive whole."
        )
        name = "net.ipv6.ip6frag" if ":" in address else "net.ipv4.ipfrag"
        fix = f"On the receiver, run `sysctl -w {name}_time=3 {name}_high_thresh=134217728`. Or set the largest message"
        fix += f" to about 1,400 bytes{setting('message size', (each.participant for each in writers))}."
        frames = [
            Evidence(full.first.frame, "a datagram of which IP fragments are missing", "ip.flags.mf ip.frag_offset"),
            Evidence(full.full.frame, "with this one, the waiting fragments pass the limit"),
        ]
        yield Problem("warning", writers, frames, message, fix, start=full.first.time, breaks=list(breaks))


RULE = Cause("reassembly-full", __doc__, check, KINDS)
