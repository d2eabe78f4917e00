"""Participants, endpoints, processes and hosts, inferred from what the scanner reports."""

from .basics.participants import Endpoint, Evidence, Moment, Participant
from .discovery.tracker import Tracker
from .identity.hosts import Host
from .identity.processes import Process
from .system import System

__all__ = ["Endpoint", "Evidence", "Host", "Moment", "Participant", "Process", "System", "Tracker"]
