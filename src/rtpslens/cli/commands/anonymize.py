"""`rtpslens anonymize`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...capture import source_of
from ...common.files import Inputs, drafted
from ...common.wording import counted, listed
from ...errors import InputError
from .. import options
from ..output import note
from ..traffic import progress_bar

if TYPE_CHECKING:
    from ...anonymize.copying import Outcome

_TOPIC_NAMES = "topic-names"


@click.command()
@click.argument("capture", type=click.Path(readable=False, allow_dash=True))
@click.option("-o", "--output", metavar="FILE", type=options.PATH, required=True, help="The copy, as pcapng.")
@click.option(
    "--key",
    "key_path",
    metavar="FILE",
    type=options.PATH,
    help="Keep the key and the stand-ins here, or use those that are here.",
)
@click.option(
    "--keep",
    metavar=f"{_TOPIC_NAMES}|TOPIC",
    multiple=True,
    help="Spare the names of all topics, types and nodes; or a topic's name, type and payloads. Repeatable.",
)
@options.mapping_sources
def command(
    capture: str,
    output: Path,
    key_path: Path | None,
    keep: tuple[str, ...],
    port_mapping: str | None,
    dds_config: Path | None,
) -> None:
    """Write a copy of a capture that is safe to post: the same fault, without addresses, names or payloads.

    \b
    Examples:
      rtpslens anonymize robot.pcap -o shared.pcapng
      rtpslens anonymize robot.pcap -o shared.pcapng --key robot.key --keep topic-names
    """
    from ...anonymize.copying import write_copy
    from ...anonymize.key import new_key, read_key, write_key

    if str(output) == "-" or (output.exists() and not output.is_file()):
        raise InputError("-o needs a regular file, since the copy is read again to compare its findings")
    Inputs((capture,), (output, dds_config)).protect(key_path)
    key = read_key(key_path) if key_path else new_key()
    with (
        drafted(output, Inputs((capture,), (key_path, dds_config)), command="anonymize") as draft,
        progress_bar() as progress,
    ):
        outcome = write_copy(
            source_of(capture),
            draft,
            key,
            keeps_topic_names=_TOPIC_NAMES in keep,
            kept_topics=[topic for topic in keep if topic != _TOPIC_NAMES],
            mapping=options.mapping_from(port_mapping, dds_config),
            progress=progress,
        )
        if key_path:
            write_key(key, key_path)
    for line in _account(outcome, output, key_path, _TOPIC_NAMES in keep):
        note(line)


def _account(outcome: "Outcome", output: Path, key_path: Path | None, keeps_topic_names: bool) -> Iterator[str]:
    if outcome.problem:
        yield f"The capture {outcome.problem}. The frames before that are copied."
    yield f"Wrote {counted(outcome.frames, 'frame')} to {output}."
    if outcome.foreign_frames:
        yield f"Emptied: {counted(outcome.foreign_frames, 'frame')} of other traffic."
    yield "Kept: times, sizes, ports, pids, sequence numbers, QoS, vendors and versions, and ROS 2's stock names."
    if keeps_topic_names:
        yield "Kept as asked: the names of topics, types and nodes."
    if outcome.kept_topics:
        yield f"Kept as asked: the names, types and payloads of {listed(outcome.kept_topics, 10)}."
    if outcome.partly_kept_topics:
        shared = listed(outcome.partly_kept_topics, 10)
        yield f"The GUID of a writer of {shared} was used again. Payloads that may be another topic's are removed."
    yield "Every other address, GUID prefix and name has a stand-in of the same length. All else is zeros."
    if key_path:
        yield f"{key_path} translates the stand-ins back. Do not post it."
    for finding in outcome.lost_findings:
        yield f"Not in the copy, as it needs what was removed: {finding.severity} {finding.rule}: {finding.message}"
    for finding in outcome.new_findings:
        yield f"Only in the copy: {finding.severity} {finding.rule}: {finding.message}"
    if not outcome.lost_findings and not outcome.new_findings:
        yield "The copy gives the same findings."
