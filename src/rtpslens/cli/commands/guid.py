from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from ...common.wording import listed
from ...errors import InputError
from ...lookup import guids, sightings
from ...lookup.guid_text import ACCEPTED, find_guids, vendor_by_form
from ...lookup.relations import Relation, relate
from ...wire import PortMapping
from .. import options
from ..answers import answer

if TYPE_CHECKING:
    from ...report.records import Report

#: The text form lists this many participants of a capture.
MOST_SHOWN = 10
_QUESTIONS = ("same host", "same process", "same participant", "same id, other generation")


@click.command()
@click.argument("texts", metavar="GUID [GUID]", nargs=-1)
@options.form()
@click.option("--vendor", metavar="NAME", help="The layout: fastdds, cyclone, connext, opensplice, opendds or dust.")
@click.option("--capture", "captures", metavar="FILE", multiple=True, help="Find the participant here. Repeatable.")
@click.option("--addresses", metavar="A,B", help="Compute Fast DDS's host id for these IPv4 addresses, or `none`.")
@options.mapping_sources
def command(
    texts: tuple[str, ...],
    form: str,
    vendor: str | None,
    captures: tuple[str, ...],
    addresses: str | None,
    port_mapping: str | None,
    dds_config: Path | None,
) -> None:
    """Decode a GUID, a prefix or an instance handle, or relate two.

    Paste it as Fast DDS, Cyclone, Connext, OpenSplice, ROS 2 or Wireshark printed it, or the log's whole line.
    Quote one that has a | or spaces.

    \b
    Examples:
      rtpslens guid '01.0f.bd.21.39.30.aa.bb.03.00.02.00|0.0.1.c1'
      rtpslens guid 010fbd213930aabb03000200 010fbd213930aabb03000500
      rtpslens guid 110b2d2:ef55130d:74cc0ce6:1603 --capture robot.pcap
      rtpslens guid --addresses 192.168.1.10,172.17.0.1
    """
    if not texts and (addresses is None or captures):
        raise InputError(f"a GUID is missing; {ACCEPTED}")
    given = _parsed(texts)
    vendor_id = guids.vendor_named(vendor) if vendor is not None else None
    prediction = guids.predicted_host_id(addresses) if addresses is not None else None
    mapping = options.mapping_from(port_mapping, dds_config)
    report = _analyzed(captures, mapping) if captures else None
    rows: list[dict[str, Any]] = []
    explained: list[guids.Guid] = []
    blocks: list[list[str]] = []
    for raw in given:
        found = sightings.find(raw, report) if report else []
        seen = next((sighting.participant for sighting in found if sighting.match == "exact"), None)
        maker = bytes.fromhex(seen.vendor_id) if seen else vendor_id or vendor_by_form(raw, " ".join(texts))
        guid = guids.explain(raw, maker, seen.layout if seen else None)
        explained.append(guid)
        rows.append(asdict(guid) | ({"found": found} if report else {}))
        blocks.append(list(_drawing(raw, guid)))
        if report:
            blocks.append(list(_whereabouts(found)))
    value = rows[0] if len(rows) == 1 else {}
    notes = [note for guid in explained for note in guid.notes]
    if len(rows) == 2:
        relation = relate(*explained)
        answers = asdict(relation)
        value = {name: it.same for name, it in answers.items()} | {
            "certainty": {name: it.certainty for name, it in answers.items()},
            "reasons": {name: it.reason for name, it in answers.items()},
            "guids": rows,
        }
        blocks.append(list(_verdicts(relation)))
        if explained[0].guid_prefix[:20] != explained[1].guid_prefix[:20]:  # no counter can change these answers
            notes = [note for note in notes if note != guids.BEFORE_ENABLING]
    if prediction:
        hashed, host_id_bytes = prediction
        host_id = host_id_bytes.hex()
        value = {"host_id": host_id, **value, "addresses": hashed, "addresses_host_id": host_id}
        blocks.append([f"host id {host_id} for {', '.join(hashed) or 'no address'}"])
        for guid in explained:
            blocks[-1].append(f"{guid.guid_prefix} {'has' if guid.host_id == host_id else 'does not have'} it")
    answer(form, value, [line for block in blocks for line in ("", *block)][1:], notes)


def _parsed(texts: tuple[str, ...]) -> list[bytes]:
    """Read one or two arguments. More are the words of one that was not quoted."""
    if len(texts) > 2 and all(len(text) >= 23 for text in texts):
        raise InputError(f"give one GUID or two, not {len(texts)}")
    try:
        found = [guid for text in texts for guid in find_guids(text)]
    except InputError:
        if len(texts) < 2 or (len(texts) == 2 and not texts[0].rstrip(":=").isalpha()):
            raise
        found = find_guids(" ".join(texts))
    if len(found) > 2:
        raise InputError(f"give one GUID or two; the text has {len(found)}: {listed(map(bytes.hex, found), 6)}")
    return found


def _analyzed(captures: tuple[str, ...], mapping: PortMapping) -> "Report":
    from ..traffic import Traffic

    return Traffic(captures=captures, mapping=mapping).analyzed().report()


def _drawing(raw: bytes, guid: guids.Guid) -> Iterator[str]:
    yield f"{raw.hex(' ')}  {guid.vendor or 'unknown vendor'}"
    for field in guid.fields:
        cells = (f"{byte:02x}" if 0 <= at - field.offset < field.size else ".." for at, byte in enumerate(raw))
        yield f"{' '.join(cells)}  {field.name:14}  {field.meaning}"


def _verdicts(relation: Relation) -> Iterator[str]:
    for question, it in zip(_QUESTIONS, asdict(relation).values(), strict=True):
        word = {True: "yes", False: "no", None: "unknown"}[it.same]
        sureness = {"strong": ", surely", "hint": ", probably", "none": ", by the test"}[it.certainty]
        yield f"{question:25}  {word + (sureness if it.same is not None else ''):16}  {it.reason}"


def _whereabouts(found: list[sightings.Sighting]) -> Iterator[str]:
    if not found:
        yield "Not in the capture."
    for before, sighting in zip([None, *found], found[:MOST_SHOWN], strict=False):
        row, endpoint = sighting.participant, sighting.endpoint
        if not before or before.match != sighting.match:
            early = f"{'Or, if' if before else 'Not in the capture as it is. If'} it was logged before being enabled:"
            yield "In the capture:" if sighting.match == "exact" else early
        facts = {
            "counter": row.reuse_counter,
            "named": row.name,
            "nodes": " ".join(row.ros_nodes or ()) or None,
            "host": sighting.host,
            "process": sighting.process,
            "domain": row.domain,
            "from frame": row.first_frame,
            "state": row.state,
        }
        yield f"  {row.guid_prefix}  " + ", ".join(f"{name} {fact}" for name, fact in facts.items() if fact is not None)
        if endpoint:
            yield f"    {endpoint.kind} of {endpoint.ros_topic or endpoint.topic or 'an unannounced topic'}"
    if len(found) > MOST_SHOWN:
        yield f"  and {len(found) - MOST_SHOWN} more, which --format json lists"
