"""Sources of frames: files, pipes, interfaces and Scapy's packets. Each gives the scanner pcap or pcapng bytes."""

from .sources import Input, Source, source_of
from .timeline import Timeline

__all__ = ["Input", "Source", "Timeline", "source_of"]
