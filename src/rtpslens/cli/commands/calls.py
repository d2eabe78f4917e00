from pathlib import Path

import click

from ...common.selection import Selection
from ...common.units import duration
from ...model.ros.calls import Call
from ...payload.library import TypeLibrary
from ...report.call_listing import CallKeeper, why_no_calls
from ...report.narrow import unknown_names
from .. import options
from ..output import note, written
from ..traffic import Traffic, traffic_options


@click.command()
@options.form()
@options.output
@click.option("--topic", "--service", "topics", metavar="NAME", multiple=True, help="Only this service or action.")
@click.option("--node", "nodes", metavar="NAME", multiple=True, help="Only what this node calls or serves.")
@click.option("-V", "--values", is_flag=True, help="Show each request and reply, or each goal and result.")
@options.msg_path
@traffic_options
def command(
    traffic: Traffic,
    form: str,
    output: Path | None,
    topics: tuple[str, ...],
    nodes: tuple[str, ...],
    values: bool,
    msg_path: tuple[Path, ...],
) -> None:
    """List ROS 2's service calls and action goals: who called whom, how long it took and how it ended.

    \b
    Examples:
      rtpslens calls robot.pcap
      rtpslens calls robot.pcap --service /navigate_to_pose --values
      rtpslens calls robot.pcap --node /mission --format json
    """
    selection, library = Selection(topics, nodes), TypeLibrary(msg_path) if values or msg_path else None

    def announce(call: Call) -> None:
        if traffic.interfaces:
            note(f"{call.name}: {call.outcome}" + (f" after {duration(call.duration)}" if call.duration else ""))

    keeper = CallKeeper(selection, library, announce)
    with written(output, traffic.inputs.plus(*msg_path)) as file:
        analysis = traffic.analyzed(keeper.prepare)
        listing = keeper.listing(analysis.system())
        file.writelines(f"{line}\n" for line in (listing.json_lines() if form == "json" else listing.text_lines()))
    for text in listing.notes():
        note(text)
    for problem in analysis.timeline.problems():
        note(f"rtpslens: {problem}")
    if not listing.calls:
        unknown = list(unknown_names(analysis.report(), topics, nodes)) if selection else []
        for text in unknown or [why_no_calls(analysis.system())]:
            note(text)
