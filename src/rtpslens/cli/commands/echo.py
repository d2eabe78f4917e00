from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import click

from ...common.selection import Selection
from ...errors import InputError
from .. import options
from ..libraries import load_numpy
from ..output import note, written
from ..reading import filter_of, open_reader
from ..traffic import Traffic, traffic_options


def _with_keys(display_filter: str, keys: tuple[str, ...]) -> str:
    if not keys:
        return display_filter
    from ...packets.filter.syntax import quoted  # slow to load

    tests = []
    for name, equals, value in (key.partition("=") for key in keys):
        if not equals:
            raise InputError(f"--key {name}: write a key member and its value, as in --key id=3")
        tests.append(f"dds.key.{name.strip()} == {quoted(value)}")
    if display_filter.strip():
        tests.append(f"({display_filter})")
    return " && ".join(tests)


@click.command()
@options.form()
@options.output
@click.option("--topic", "topics", metavar="NAME", multiple=True, help="Only this topic or service.")
@click.option("--node", "nodes", metavar="NAME", multiple=True, help="Only what this ROS 2 node sends or is sent.")
@click.option("-Y", "--display-filter", metavar="FILTER", default="", help="Only the samples that match.")
@click.option("--key", "keys", metavar="MEMBER=VALUE", multiple=True, help="Only the instances with this key.")
@click.option("--instances", is_flag=True, help="List the instances and their states, and not the samples.")
@options.msg_path
@traffic_options
def command(
    traffic: Traffic,
    form: str,
    output: Path | None,
    topics: tuple[str, ...],
    nodes: tuple[str, ...],
    display_filter: str,
    keys: tuple[str, ...],
    instances: bool,
    msg_path: tuple[Path, ...],
) -> None:
    """Print each sample once, decoded, however many readers or resends there were.

    \b
    Examples:
      rtpslens echo robot.pcap --topic /cmd_vel
      rtpslens echo robot.pcap --topic /rosout -Y 'ros.msg.level >= 30' --format json
      rtpslens echo plant.pcap --msg-path plant.idl --topic Pumps --key id=3
      rtpslens echo plant.pcap --instances
      rtpslens echo -i eth0 --topic /diagnostics
    """
    load_numpy()
    from ...echo import lines
    from ...echo.instances import instances_in
    from ...echo.samples import decoded_samples
    from ...packets.fields.members import check_members
    from ...packets.fields.payloads import NEEDS
    from ...packets.filter.selected import Selected
    from ...report.sampling import missed_samples_note

    choose, shown = filter_of(_with_keys(display_filter, keys)), 0
    with ExitStack() as stack:
        file = stack.enter_context(written(output, traffic.inputs.plus(*msg_path)))
        reader = open_reader(traffic, stack, msg_path, needs={*NEEDS, *(choose.needs if choose else ())})
        context, wanted = reader.context, Selected(Selection(topics, nodes), reader.context).wants
        frames = reader.matching(None)
        if traffic.ask:
            from ...echo.holding import held_for_types

            frames = held_for_types(frames, wanted)
        batches = decoded_samples(frames, wanted, choose, form == "json", with_values=not instances)
        if instances and (found := instances_in(chain.from_iterable(batches))):
            context.settle()
            shown, show = len(found), lines.instance_json_lines if form == "json" else lines.instance_table
            file.writelines(f"{line}\n" for line in show(found, context))
        for entries in batches:
            shown += len(entries)
            file.write((lines.json_lines if form == "json" else lines.text_lines)(entries, context))
            file.flush()
    for problem in reader.problems():
        note(f"rtpslens: {problem}")
    if context.analysis and (missed := missed_samples_note(context.analysis.system(), Selection(topics, nodes))):
        note(missed)
    check_members(context)
    if not shown and context.analysis:
        from ...report.narrow import unknown_names

        unknown = list(unknown_names(context.analysis.report(), topics, nodes))
        missing = "sample with a key" if instances else "sample"
        for text in unknown or [f"No such {missing} is on the wire. Shared memory and encryption hide samples."]:
            note(text)
