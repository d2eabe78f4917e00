"""Participants, endpoints, processes and hosts, inferred from what the scanner reports."""

from .hosts import Host
from .participants import Endpoint, Evidence, Moment, Participant
from .processes import Process
from .system import System
from .tracker import Tracker

__all__ = ["Endpoint", "Evidence", "Host", "Moment", "Participant", "Process", "System", "Tracker"]
