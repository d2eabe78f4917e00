import gc
import sys
from pathlib import Path

import click

from ...capture import source_of
from ...common.extras import how_to_install
from ...common.selection import Selection
from ...common.terminal import console_for
from .. import options
from ..each import each_option
from ..output import note, print_json, written
from ..traffic import Traffic, traffic_options

#: For fewer, to free the model before printing costs more time than its memory is worth.
_MANY_ENDPOINTS = 10_000


@click.command()
@options.form("html")
@options.output
@click.option("-v", "--verbose", is_flag=True, help="Show everything, with endpoints and evidence.")
@click.option("--topic", "topics", metavar="NAME", multiple=True, help="Only this topic, and where its data stops.")
@click.option("--node", "nodes", metavar="NAME", multiple=True, help="Only this node's topics.")
@traffic_options
@each_option
def command(
    traffic: Traffic, form: str, output: Path | None, verbose: bool, topics: tuple[str, ...], nodes: tuple[str, ...]
) -> None:
    """Say who is on the network, how they are related, and what is wrong.

    Captures are pcap or pcapng, compressed or not, and - is standard input. Several are one timeline, in any order.

    \b
    Examples:
      rtpslens analyze robot.pcap -v
      rtpslens analyze robot.pcap --topic /scan
      rtpslens analyze ring_*.pcapng --format json -o report.json
      rtpslens analyze robot.pcap --format html -o report.html
      rtpslens analyze -i eth0 --duration 30 -w run.pcapng
      ssh robot sudo tcpdump -i eth0 -U -w - not port 22 | rtpslens analyze -
    """
    with written(output, traffic.inputs) as file:  # opened first, so that a wrong path does not cost a live capture
        analysis = traffic.analyzed()
        report = analysis.report()
        if form == "html" or len(report.endpoints) > _MANY_ENDPOINTS:
            analysis.drop_snapshot()
            gc.collect()  # the output can use the rules' memory
        if form != "json" and not verbose:
            from ...report.view.short_names import with_short_names

            report = with_short_names(report)
        if topics or nodes:
            from ...report.narrow import narrowed
            from ...report.view.index import with_peers

            chosen = narrowed(report, topics, nodes)
            report = chosen if form == "json" else with_peers(chosen, report)
        # A live capture has already printed some of the notes, as they happened.
        untold = [text for text in report.capture.notes if not traffic.has_said(text)]
        shows_notes = form == "text" and file is sys.stdout
        if form == "json":
            print_json(report, file)
        elif form == "html":
            from ... import page

            sources = (
                [source_of(traffic.write)] if traffic.write and not traffic.ring_size else analysis.timeline.sources
            )
            packets = page.cited_packets(report.findings, analysis, sources)
            del analysis
            gc.collect()  # the page can use the model's memory
            print(page.render(report, packets, [*topics, *nodes]), file=file)
            if not page.can_draw_map():
                note(f"{page.NO_MAP} To get it, {how_to_install('map')}.")
        else:
            from ...report.text import print_report

            if file.isatty():
                report.capture.notes = untold
            print_report(console_for(file), report, verbose, Selection(topics, nodes))
    if not shows_notes:
        for text in untold:
            note(text)
