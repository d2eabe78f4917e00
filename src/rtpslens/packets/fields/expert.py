"""Expert information: our findings, on the frames that prove them."""

from typing import TYPE_CHECKING

import numpy as np

from ..batch import Array, Batch

if TYPE_CHECKING:
    from ...report.records import Finding

_LEVELS = {"info": 1, "warning": 2, "error": 3}


def findings_in(batch: Batch) -> dict[int, list["Finding"]]:
    """Return the findings that `Context.cite` was given, by the row of each frame that they cite."""
    context = batch.context
    rows = batch.frames.where(np.isin(batch.frames.number, [number for _, number in context.citations]))
    places = ((row, (context.cited_name(file), number)) for row, file, number in rows.each("frame", "file", "number"))
    return {row: context.citations[place] for row, place in places if place in context.citations}


def worst_notes(batch: Batch) -> Array:
    """For each of `batch.all_frames`, return its worst note or finding: 0 for none, then info, warning and error."""
    levels = np.zeros(len(batch.all_frames), np.int64)
    for row, findings in findings_in(batch).items():
        levels[row] = max(_LEVELS[finding.severity] for finding in findings)
    levels[list(batch.faults)] = _LEVELS["error"]
    return levels
