"""A packet inspector for RTPS, the wire protocol of DDS and ROS 2.

>>> report = rtpslens.analyze("robot.pcap")
>>> [finding.rule for finding in report.findings]
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.6.0"
__all__ = [
    "Endpoint",
    "Finding",
    "Host",
    "InputError",
    "Node",
    "Packet",
    "Participant",
    "PortMapping",
    "Process",
    "Report",
    "Sample",
    "Service",
    "Topic",
    "analyze",
    "read_calls",
    "read_packets",
    "read_port_mapping",
    "read_samples",
    "sniff",
    "to_arrow",
]

if TYPE_CHECKING:
    from .api import analyze, sniff
    from .echo.lines import Sample
    from .errors import InputError
    from .export.tables import to_arrow
    from .iterators.calls import read_calls
    from .iterators.packets import Packet, read_packets
    from .iterators.samples import read_samples
    from .lookup.config import read_port_mapping
    from .report.linked import Report
    from .report.records import Endpoint, Finding, Host, Participant, Process, Topic
    from .report.ros_records import Node, Service
    from .wire import PortMapping
else:
    #: Where each name is defined, unless that is `report.records`.
    _HOMES = {
        "InputError": "errors",
        "Node": "report.ros_records",
        "Packet": "iterators.packets",
        "PortMapping": "wire",
        "Report": "report.linked",
        "Sample": "echo.lines",
        "Service": "report.ros_records",
        "analyze": "api",
        "read_calls": "iterators.calls",
        "read_packets": "iterators.packets",
        "read_port_mapping": "lookup.config",
        "read_samples": "iterators.samples",
        "sniff": "api",
        "to_arrow": "export.tables",
    }

    def __getattr__(name: str) -> object:
        """Loads a name when it is first used, so that a command pays only for what it needs."""
        if name == "wire":
            return import_module(".wire", __name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES.get(name, 'report.records')}", __name__), name)
