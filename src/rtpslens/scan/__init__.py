"""The hot loops: from capture records to RTPS submessages, and from those to running totals.

The modules here are plain typed Python. Where a C compiler exists, Cython builds them into the one extension
`_compiled`, so their top-level names must differ. Their methods name an `exceptval`, since without one Cython asks
the interpreter for an error after every call.
"""

from typing import TYPE_CHECKING

from ..common.compiled import is_compiled

COMPILED = is_compiled(__name__)

if COMPILED and not TYPE_CHECKING:
    from ._compiled import *  # noqa: F403 (the names that are listed below)
else:
    from .batches.collector import STATES as STATES
    from .batches.collector import TABLES as TABLES
    from .batches.collector import Collector as Collector
    from .batches.columns import Cells as Cells
    from .batches.columns import compose_lines as compose_lines
    from .batches.columns import number_distinct as number_distinct
    from .batches.columns import number_spans as number_spans
    from .batches.hex_text import hex_dump as hex_dump
    from .batches.resends import SequenceNumberSet as SequenceNumberSet
    from .batches.thinning import NamesOnly as NamesOnly
    from .batches.tree_json import TreeJson as TreeJson
    from .batches.tree_pdml import TreePdml as TreePdml
    from .batches.tree_text import LINE_FORMATS as LINE_FORMATS
    from .batches.tree_text import SHOWN_BYTES as SHOWN_BYTES
    from .batches.tree_text import TreeText as TreeText
    from .flows.datagrams import SizeContrast as SizeContrast
    from .flows.meters import Distribution as Distribution
    from .flows.neighbours import IpFlow as IpFlow
    from .flows.neighbours import Neighbours as Neighbours
    from .flows.registry import LimitReached as LimitReached
    from .flows.reliability import unmet_demands as unmet_demands
    from .flows.state import ParticipantStats as ParticipantStats
    from .flows.state import ReaderProxy as ReaderProxy
    from .flows.state import SourceAddress as SourceAddress
    from .flows.state import WriterDestination as WriterDestination
    from .flows.state import WriterState as WriterState
    from .flows.timing import Backlog as Backlog
    from .flows.timing import ReaderTiming as ReaderTiming
    from .flows.timing import SampleGap as SampleGap
    from .flows.timing import WriterTiming as WriterTiming
    from .flows.tracker import FlowTracker as FlowTracker
    from .limits import SETBACKS_FOLLOWED as SETBACKS_FOLLOWED
    from .live.packer import FramePacker as FramePacker
    from .packet import CONTENTS as CONTENTS
    from .packet import REPLAY_TTL as REPLAY_TTL
    from .packet import split_frame as split_frame
    from .pcap.records import Records as Records
    from .relay import RELAY_MEMORY as RELAY_MEMORY
    from .relay import RELAY_SLOTS as RELAY_SLOTS
    from .relay import Relay as Relay
    from .relay import Replay as Replay
    from .rewrite.frames import FrameRewriter as FrameRewriter
    from .rewrite.messages import FragmentedSamples as FragmentedSamples
    from .rewrite.output import packet_blocks as packet_blocks
    from .samples.inline_qos import InlineQos as InlineQos
    from .samples.ros_messages import HeaderStamps as HeaderStamps
    from .samples.ros_messages import TransformEdge as TransformEdge
    from .samples.ros_messages import TransformReader as TransformReader
    from .samples.ros_messages import TransformTree as TransformTree
    from .samples.sample import Sample as Sample
    from .samples.sample import SampleCallback as SampleCallback
    from .samples.sample import SampleConsumer as SampleConsumer
    from .scanner import Scanner as Scanner
    from .stepper import Stepper as Stepper
    from .survey import Survey as Survey
