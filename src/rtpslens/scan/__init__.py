"""The hot loops: from capture records to RTPS submessages, and from those to running totals.

The modules here are plain typed Python. Where a C compiler exists, Cython builds them into the one extension
`_compiled`, so their top-level names must differ. Their methods name an `exceptval`, since without one Cython asks
the interpreter for an error after every call.
"""

from typing import TYPE_CHECKING

from ..common.compiled import is_compiled

COMPILED = is_compiled(__name__)

if COMPILED and not TYPE_CHECKING:
    from ._compiled import (
        CONTENTS,
        SETBACKS_FOLLOWED,
        STATES,
        TABLES,
        Cells,
        Collector,
        FlowTracker,
        LimitReached,
        ParticipantStats,
        ReaderProxy,
        Records,
        Sample,
        Scanner,
        SequenceNumberSet,
        SourceAddress,
        Survey,
        WriterDestination,
        WriterState,
        compose_lines,
        number_distinct,
        split_frame,
        unmet_demands,
    )
else:
    from .batches.collector import STATES, TABLES, Collector
    from .batches.columns import Cells, compose_lines, number_distinct
    from .batches.resends import SequenceNumberSet
    from .flows.registry import LimitReached
    from .flows.reliability import unmet_demands
    from .flows.state import ParticipantStats, ReaderProxy, SourceAddress, WriterDestination, WriterState
    from .flows.tracker import FlowTracker, Sample
    from .limits import SETBACKS_FOLLOWED
    from .packet import CONTENTS, split_frame
    from .pcap.records import Records
    from .scanner import Scanner
    from .survey import Survey

__all__ = [
    "COMPILED",
    "CONTENTS",
    "SETBACKS_FOLLOWED",
    "STATES",
    "TABLES",
    "Cells",
    "Collector",
    "FlowTracker",
    "LimitReached",
    "ParticipantStats",
    "ReaderProxy",
    "Records",
    "Sample",
    "Scanner",
    "SequenceNumberSet",
    "SourceAddress",
    "Survey",
    "WriterDestination",
    "WriterState",
    "compose_lines",
    "number_distinct",
    "split_frame",
    "unmet_demands",
]
