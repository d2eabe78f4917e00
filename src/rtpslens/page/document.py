"""Puts the parts together."""

import base64
import hashlib
from collections import Counter
from datetime import datetime, timezone
from importlib.resources import files
from importlib.util import find_spec
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from .. import __version__
from ..common.terminal import printable
from ..common.units import duration
from ..common.wording import counted, listed
from ..report.records import Report
from ..rules.base import grouped
from . import layout, lifetimes, maps, plots, tables
from .index import Index
from .packets import Packets, cited_by

NO_MAP = "The page's map needs Graphviz: run `pip install '.[map]'` in the folder of rtpslens."


def can_draw_map() -> bool:
    return find_spec("pygraphviz") is not None


def _visible(value: Any) -> Any:
    """Control characters and the marks that reorder text become escapes, however deep they lie."""
    if isinstance(value, str):
        return value if isinstance(value, Markup) else printable(value)
    if isinstance(value, (list, tuple)):
        return [_visible(item) for item in value]
    if isinstance(value, dict):
        return {key: _visible(item) for key, item in value.items()}
    return round(value, 6) if isinstance(value, float) else value


def _asset(*names: str) -> tuple[Markup, str]:
    """Its text, and the hash by which the page's policy lets it in. It must be ASCII, like the page."""
    text = "\n".join(files(__package__).joinpath("assets").joinpath(name).read_text("ascii") for name in names)
    return Markup(text), f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def render(report: Report, packets: Packets, scope: list[str]) -> str:
    """ASCII, so that no terminal's or mail's encoding can harm it. `scope` has the names that narrowed the report."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(counted=counted, listed=listed, clipped=layout.clipped)
    index, capture = Index(report), report.capture
    (style, style_hash), (script, script_hash) = (
        _asset("page.css", "pictures.css"),
        _asset("elements.js", "table.js", "prefix.js", "packet.js", "page.js"),
    )
    data = {"tables": tables.tables(index), "sheets": tables.sheets(index), "packets": packets.found}
    page = environment.get_template("page.html").render(
        report=report,
        index=index,
        scope=scope,
        version=__version__,
        length=duration(capture.duration * 1e9),
        began=capture.start and _date(capture.start),
        domains=sorted({row.domain for row in index.rows if row.domain is not None}),
        severities=Counter(finding.severity for finding in report.findings),
        groups=grouped(enumerate(report.findings), lambda item: (item[1].severity, item[1].rule)),
        packets=packets,
        cited_by=cited_by,
        maps=maps.maps(index) if can_draw_map() else [],
        no_map=NO_MAP,
        line=layout.LINE,
        room=layout.WIDTH,
        lanes=lifetimes.lanes(index),
        ticks=plots.ticks(capture.duration),
        traffic=plots.traffic(report),
        data=_visible(msgspec.to_builtins(data)),
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {style_hash}; script-src {script_hash}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _date(seconds: float) -> str | None:
    try:
        return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%d %H:%M:%S} UTC"
    except (OverflowError, ValueError, OSError):
        return None
