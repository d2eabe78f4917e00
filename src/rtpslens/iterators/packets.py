"""`read_packets`: the frames that `rtpslens packets` lists, each with its fields by name."""

from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal
from functools import cache, cached_property
from itertools import repeat
from typing import Any

import numpy as np
from msgspec import Struct as Record

from ..api import MessagePaths, Names, paths_of, port_mapping_of, several, sources_of
from ..capture import Input
from ..capture.unwrap import scapy_layer
from ..common.selection import Selection
from ..common.time_span import time_span
from ..errors import InputError
from ..packets import EVERYTHING, Batch, Reader, field_named, optional_filter, summaries
from ..packets.batch import mapped
from ..packets.fields import field_types
from ..packets.fields.summary import LIST_NEEDS
from ..packets.filter.selected import Selected
from ..report.narrow import unknown_names
from ..wire import PortMapping
from .problems import warn_of

_ABSENT = object()


def _seconds(nanoseconds: int) -> float:
    return nanoseconds / field_types.SECOND


#: The kinds of field whose values Python programs expect in another form than the one that a filter compares.
_AS_PYTHON: dict[str, Callable[[Any], Any]] = {
    field_types.BOOLEAN.name: bool,
    field_types.SECONDS.name: _seconds,
    field_types.UTC_DATE.name: _seconds,
    **{address.name: address.text for address in (field_types.MAC, field_types.IPV4, field_types.IPV6)},
}


class _Columns(dict[str, tuple[list[Any], list[int]]]):
    """Each field that has been asked for: its values in one batch, and where the values of each frame begin."""

    def __init__(self, batch: Batch, needs: Collection[str], cite_findings: Callable[[], None]) -> None:
        self.batch, self._needs, self._cite_findings = batch, needs, cite_findings

    def __missing__(self, name: str) -> tuple[list[Any], list[int]]:
        field = field_named(name)
        if not field.needs.issubset(self._needs):
            raise InputError(f"{name} was not tracked; add it to the `fields` of read_packets")
        if "findings" in field.needs:
            self._cite_findings()
        column = field.column(self.batch)
        column = column.where(column.frame.argsort(kind="stable"))
        convert = _AS_PYTHON.get(field.type.name)
        values = mapped(convert, column.values) if convert else column.values
        begins = np.searchsorted(column.frame, np.arange(len(self.batch.all_frames) + 1))
        found = self[name] = values.tolist(), begins.tolist()
        return found

    @cached_property
    def summaries(self) -> dict[int, str]:
        return dict(zip(self.batch.frames.frame.tolist(), summaries(self.batch), strict=True))


class Packet(Record, eq=False, gc=False):
    """One frame. `packet["ip.src"]` is the first value of any field that `rtpslens fields` lists."""

    _columns: _Columns
    _row: int
    number: int
    """The frame's number in its file, as Wireshark counts."""
    time: float
    """Seconds since the first frame."""

    def all(self, name: str) -> list[Any]:
        """Return every value of a field. A frame with three submessages has three values of `rtps.sm.id`."""
        values, begins = self._columns[name]
        return values[begins[self._row] : begins[self._row + 1]]

    def get(self, name: str, default: Any = None) -> Any:
        """Return the first value of a field, or `default` if this frame does not have the field."""
        values, begins = self._columns[name]
        return values[first] if (first := begins[self._row]) < begins[self._row + 1] else default

    def __getitem__(self, name: str) -> Any:
        if (value := self.get(name, _ABSENT)) is _ABSENT:
            raise KeyError(f"frame {self.number} has no {name}")
        return value

    def __contains__(self, name: str) -> bool:
        return bool(self.all(name))

    def __bytes__(self) -> bytes:
        batch = self._columns.batch
        return batch.data[batch.all_frames.start[self._row] : batch.all_frames.end[self._row]]

    @property
    def summary(self) -> str:
        """The frame's line in the packet list."""
        return self._columns.summaries[self._row]

    def __repr__(self) -> str:
        return f"<Packet {self.summary.strip()}>"

    def to_scapy(self) -> Any:
        """Return the frame as Scapy's `rdpcap` would give it."""
        frames = self._columns.batch.all_frames
        layer = scapy_layer(int(frames.link[self._row]))
        from scapy.packet import Raw

        packet = (layer or Raw)(bytes(self))
        packet.time = Decimal(int(frames.stamp[self._row])) / field_types.SECOND
        packet.wirelen = int(frames.length[self._row])
        return packet


def read_packets(
    *captures: Input,
    display_filter: str | None = None,
    topic: Names = None,
    node: Names = None,
    msg_path: MessagePaths = None,
    fields: Sequence[str] | None = None,
    count: int | None = None,
    start: float | None = None,
    end: float | None = None,
    port_mapping: PortMapping | str | None = None,
) -> Iterator[Packet]:
    """Yield each frame that matches. Captures are as for `analyze`.

    Every field can be read. To read faster, name the ones that you will use in `fields`.
    """
    given, selection = optional_filter(display_filter), Selection(several(topic), several(node))
    named = [field_named(name).needs for name in several(fields)]
    needs = set(LIST_NEEDS).union(given.needs if given else (), *named)
    if fields is None:  # the rules take long to run, so they wait until a finding is asked for
        needs |= EVERYTHING - {"findings"} | {"displayed"}
    readable = needs | {"findings"} if fields is None else needs
    reader = Reader(
        sources_of(captures),
        needs=needs,
        count=count,
        span=time_span(start, end),
        mapping=port_mapping_of(port_mapping),
        msg_paths=paths_of(msg_path),
        names_only=True,
        analyzes_first=True,
    )
    selected = Selected(selection, reader.context)

    def choose(batch: Batch) -> Batch:
        batch = batch.only(selected.frames(batch)) if selection else batch
        return given(batch) if given else batch

    @cache
    def cite_findings() -> None:
        if "findings" not in needs:
            reader.context.cite(reader.analysis.findings())

    def packets() -> Iterator[Packet]:
        found = 0
        for batch in reader.matching(choose):
            frames, seconds = batch.frames, (batch.clock(batch.frames) - reader.context.began) / field_types.SECOND
            found += len(frames)
            columns = repeat(_Columns(batch, readable, cite_findings))
            yield from map(Packet, columns, frames.frame.tolist(), frames.number.tolist(), seconds.tolist())
        warn_of(reader.problems())
        if selection and not found:
            warn_of(unknown_names(reader.analysis.report(), selection.topics, selection.nodes))

    return packets()
