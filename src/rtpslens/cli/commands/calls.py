from collections.abc import Iterator
from pathlib import Path

import click

from ...common.selection import Selection
from ...model import Tracker
from ...model.ros.calls import Call
from ...report.call_listing import ListedCall, json_line, listed_calls, text_lines, why_no_calls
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
@traffic_options
def command(
    traffic: Traffic, form: str, output: Path | None, topics: tuple[str, ...], nodes: tuple[str, ...], values: bool
) -> None:
    """List ROS 2's service calls and action goals: who called whom, how long it took and how it ended.

    \b
    Examples:
      rtpslens calls robot.pcap
      rtpslens calls robot.pcap --service /navigate_to_pose --values
      rtpslens calls robot.pcap --node /mission --format json
    """
    selection = Selection(topics, nodes)
    ended: list[Call] = []

    def prepare(tracker: Tracker) -> None:
        ended.clear()
        tracker.ros.keeps_values, tracker.ros.ledger.on_call = values, ended.append

    with written(output, traffic.inputs) as file:
        analysis = traffic.analyzed(prepare)
        calls = listed_calls(analysis.system(), ended, selection)
        for line in _lines(calls, form, values):
            print(line, file=file)
    for source, capture in zip(analysis.timeline.sources, analysis.timeline.records, strict=True):
        if cause := source.problem or capture.problem:
            note(f"rtpslens: {source.name} {cause}")
    if not calls:
        unknown = list(unknown_names(analysis.report(), topics, nodes)) if selection else []
        for text in unknown or [why_no_calls(analysis.system())]:
            note(text)


def _lines(calls: list[ListedCall], form: str, values: bool) -> Iterator[str]:
    if form == "json":
        return (json_line(call, values) for call in calls)
    return text_lines(calls, values)
