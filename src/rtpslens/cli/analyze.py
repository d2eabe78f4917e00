from typing import Annotated

from typer import Option

from ..report.terminal import console_for
from ..wire import PortMapping
from . import options
from .output import note, refuse_overwriting, written
from .traffic import Traffic


def command(
    captures: options.Captures = None,
    form: options.FormatOption = options.Format.text,
    output: options.Output = None,
    verbose: Annotated[bool, Option("-v", "--verbose", help="Show everything, with endpoints and evidence.")] = False,
    interfaces: options.Interfaces = None,
    duration: options.Duration = None,
    count: options.Count = None,
    capture_filter: options.CaptureFilter = None,
    write: options.Write = None,
    port_mapping: options.Mapping = None,
) -> None:
    """Say who is on the network, how they are related, and what is wrong.

    Several captures are one timeline, in any order.

    \b
    Examples:
      rtpslens analyze robot.pcap -v
      rtpslens analyze ring_*.pcapng --format json -o report.json
      rtpslens analyze -i eth0 --duration 30 -w run.pcapng
      ssh robot sudo tcpdump -i eth0 -U -w - not port 22 | rtpslens analyze -
    """
    mapping = PortMapping.parse(port_mapping or "")
    traffic = Traffic(captures or [], interfaces or [], duration, count, capture_filter, write, mapping)
    refuse_overwriting(output, [*traffic.captures, write])
    with written(output) as file:  # opened first, so that a wrong path does not cost a live capture
        report = traffic.analyzed().report()
        if form is options.Format.json:
            print(report.to_json(), file=file)
        else:
            from ..report.text import print_report

            print_report(console_for(file), report, verbose)
    if output or form is not options.Format.text:
        for text in report.capture.notes:
            note(text)
