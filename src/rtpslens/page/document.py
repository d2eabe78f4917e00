"""Fills in the page's templates."""

import base64
import hashlib
import re
from datetime import datetime, timezone
from functools import partial
from importlib.resources import files
from importlib.util import find_spec
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup, escape

from .. import __version__
from ..common.grouping import grouped
from ..common.terminal import printable
from ..common.wording import counted, listed
from ..report.records import Report
from ..report.view import phrases, timeline
from ..report.view.index import Ref, ReportIndex
from ..report.view.transforms import frame_tree
from . import layout, maps, plots
from .packets import Packets
from .proofs import proof_in
from .sheets import Sheets
from .tables import Tables

#: The most topics that get a track of their own on the timeline.
MOST_TOPIC_TRACKS = 40
#: The most rows that the findings of one rule take on the timeline.
ROWS_PER_RULE = 12
NO_MAP = "The page's map needs Graphviz, which the `map` extra of rtpslens adds."


def can_draw_map() -> bool:
    return find_spec("pygraphviz") is not None


def _visible(value: Any) -> Any:
    """Turn control characters and the marks that reorder text into escapes, at any depth of a value."""
    if isinstance(value, str):
        return value if isinstance(value, Markup) else printable(value)
    if isinstance(value, Ref):
        return str(value)
    if isinstance(value, (list, tuple)):
        return [_visible(item) for item in value]
    if isinstance(value, dict):
        return {key: _visible(item) for key, item in value.items()}
    return round(value, 6) if isinstance(value, float) else value


def _prose(text: str) -> Markup:
    """Set what a text puts between backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _asset(*names: str) -> tuple[Markup, str]:
    """Return these files as one text, and the hash by which the page's policy lets it in. They must be ASCII."""
    text = "\n".join(files(__package__).joinpath("assets").joinpath(name).read_text("ascii") for name in names)
    return Markup(text), f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def render(report: Report, packets: Packets, scope: list[str]) -> str:
    """Return the page.

    It is plain ASCII, so that no mail program's encoding can damage it. `scope` has the names that narrowed the
    report.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Each record is converted as it is written, since a copy of them all would double the memory.
    environment.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "default": lambda record: _visible(msgspec.to_builtins(record)),
    }
    index, length = ReportIndex(report), report.capture.duration
    environment.filters.update(
        counted=counted,
        listed=listed,
        clipped=layout.clipped,
        prose=_prose,
        percent=partial(plots.percent, length=length),
    )
    style, style_hash = _asset("page.css", "pictures.css", "print.css")
    script, script_hash = _asset("elements.js", "table.js", "prefix.js", "packet.js", "search.js", "page.js")
    drawn, tables = maps.maps(index) if can_draw_map() else [], Tables(index)
    sheets = Sheets(index, tables, drawn)
    data = {"tables": tables.by_name, "sheets": sheets.by_link, "findable": sheets.findable, "packets": packets.found}
    pieces = environment.get_template("page.html").generate(
        report=report,
        index=index,
        phrases=phrases,
        scope=scope,
        version=__version__,
        began=report.capture.start and _date(report.capture.start),
        groups=grouped(enumerate(report.findings), lambda item: (item[1].severity, item[1].rule)),
        packets=packets,
        proof_in=proof_in,
        maps=drawn,
        no_map=NO_MAP,
        line=layout.LINE,
        room=layout.WIDTH,
        timeline=timeline,
        most_topic_tracks=MOST_TOPIC_TRACKS,
        rows_per_rule=ROWS_PER_RULE,
        polygon=partial(plots.polygon, length=length),
        traffic=plots.traffic(index),
        tf_frames=list(frame_tree(report.transforms)),
        tables={name: table for name, table in tables.by_name.items() if table.rows},
        data=_visible(data),
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {style_hash}; script-src {script_hash}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
    )
    return "".join(piece.encode("ascii", "xmlcharrefreplace").decode() for piece in pieces)


def _date(seconds: float) -> str | None:
    try:
        return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%d %H:%M:%S} UTC"
    except (OverflowError, ValueError, OSError):
        return None
