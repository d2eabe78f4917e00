"""The options that several commands share."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Format(str, Enum):
    text = "text"
    json = "json"


FormatOption = Annotated[Format, Option("--format", help="The form of the output.")]
Output = Annotated[Path | None, Option("-o", "--output", metavar="FILE", readable=False, help="Write to this file.")]
Captures = Annotated[
    list[str] | None,
    Argument(metavar="CAPTURE...", show_default=False, help="pcap or pcapng, compressed or not. - is standard input."),
]
Interfaces = Annotated[
    list[str] | None,
    Option("-i", "--interface", metavar="NAME", help="Sniff this interface, or `any`. May be repeated."),
]
Duration = Annotated[
    float | None, Option("--duration", metavar="SECONDS", min=0.001, help="Stop sniffing after this long.")
]
Count = Annotated[int | None, Option("-c", "--count", metavar="COUNT", min=1, help="Stop after this many frames.")]
CaptureFilter = Annotated[
    str | None,
    Option("-f", "--capture-filter", metavar="BPF", help="Sniff only this. A port filter loses IP fragments."),
]
Write = Annotated[
    Path | None, Option("-w", "--write", metavar="FILE", readable=False, help="Save what is sniffed, as pcapng.")
]
Mapping = Annotated[
    str | None,
    Option("--port-mapping", metavar="K=V,...", help="Any of base, domain_gain, participant_gain, d0, d1, d2 and d3."),
]
