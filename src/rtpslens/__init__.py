"""A packet inspector for RTPS, the wire protocol of DDS and ROS 2.

>>> report = rtpslens.analyze("robot.pcap")
>>> [finding.rule for finding in report.findings]
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.1"
__all__ = [
    "Endpoint",
    "Finding",
    "Host",
    "InputError",
    "Participant",
    "PortMapping",
    "Process",
    "Report",
    "Topic",
    "analyze",
    "read_port_mapping",
    "sniff",
    "to_arrow",
]

if TYPE_CHECKING:
    from .api import analyze, sniff
    from .errors import InputError
    from .export.tables import to_arrow
    from .lookup.config import read_port_mapping
    from .report.records import Endpoint, Finding, Host, Participant, Process, Report, Topic
    from .wire import PortMapping
else:
    _HOMES = {"analyze": "api", "sniff": "api", "InputError": "errors", "PortMapping": "wire"}
    _HOMES["read_port_mapping"] = "lookup.config"
    _HOMES["to_arrow"] = "export.tables"

    def __getattr__(name: str) -> object:
        """Loads a name when it is first used, so that a command pays only for what it needs."""
        if name == "wire":
            return import_module(".wire", __name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES.get(name, 'report.records')}", __name__), name)
