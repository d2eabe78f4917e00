"""Looks into frames: one registry of fields, the display filter, the packet list and the detail tree.

    choose = Filter('rtps.topic == "rt/scan"')      # raises FilterError, with `start` and `end` for a caret
    reader = Reader([source_of(path)])              # `needs=` leaves out work that no field asks for
    for batch in reader.matching(choose):
        ...

A `Batch` is a few megabytes of frames. `batch.frames` has the columns that `scan.TABLES` lists (`number`, `file`,
`offset` in the uncompressed file, ...) for the chosen ones, and `batch.frames.frame` is each one's row, which is how
everything else names a frame. `batch.first + row` counts from the start of the reading.

    FIELDS, field_named(name)       the registry, for completion and look-up
    field.column(batch)             every occurrence, with its frame; `field.texts(values)` prints them
    summaries(batch)                the packet list; narrow first with `batch.only(batch.mask(rows))`
    detail(batch, row)              the tree, with each node's bytes
    PcapngWriter                    matching frames, with their fragments and with comments
    distinct_samples(batches)       whole samples, each once
    reader.context.types            the definitions by which samples are decoded: see `model.types.writer_type`
"""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "Batch": "batch",
    "Column": "batch",
    "Detail": "output.tree",
    "EVERYTHING": "context",
    "FIELDS": "fields.lookup",
    "Field": "fields.lookup",
    "Filter": "filter.evaluator",
    "FilterError": "filter.syntax",
    "Node": "output.tree",
    "PcapngWriter": "pcapng_writer",
    "Reader": "reader",
    "Sample": "fields.samples",
    "detail": "output.tree",
    "distinct_samples": "fields.samples",
    "field_named": "fields.lookup",
    "summaries": "fields.summary",
}

if TYPE_CHECKING:
    from .batch import Batch as Batch
    from .batch import Column as Column
    from .context import EVERYTHING as EVERYTHING
    from .fields.lookup import field_named as field_named
    from .fields.registry import FIELDS as FIELDS
    from .fields.registry import Field as Field
    from .fields.samples import Sample as Sample
    from .fields.samples import distinct_samples as distinct_samples
    from .fields.summary import summaries as summaries
    from .filter.evaluator import Filter as Filter
    from .filter.syntax import FilterError as FilterError
    from .output.tree import Detail as Detail
    from .output.tree import Node as Node
    from .output.tree import detail as detail
    from .pcapng_writer import PcapngWriter as PcapngWriter
    from .reader import Reader as Reader
else:

    def __getattr__(name: str) -> object:
        """Loads a name when it is first used: the filter's parser alone takes longer to load than a small file."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def optional_filter(text: str | None) -> "Filter | None":
    """Compile a display filter, unless there is none."""
    if not (text and text.strip()):
        return None
    from .filter.evaluator import Filter  # its parser is slow to load

    return Filter(text)
