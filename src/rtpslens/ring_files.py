"""Lets each file of a ring buffer stand alone, by starting it with the announcements that the earlier files held."""

import gc
from io import BytesIO

from . import scan
from .capture.pcapng import first_stamp
from .capture.replay import scan_replay, with_replay
from .capture.unwrap import Unwrapper
from .model import Tracker
from .model.discovery.archive import LONGEST_SILENCE, Archive
from .wire import PortMapping

#: A fresh tracker takes over after this long, which keeps memory flat. By then it knows who has fallen silent.
RENEWAL = LONGEST_SILENCE * 6 // 5


class RingMemory:
    """Follows discovery in the recorder's own thread, since the analysis may lag behind it, or there may be none."""

    def __init__(self, mapping: PortMapping) -> None:
        self._mapping, self._link = mapping, 0
        self._begin()

    def _begin(self) -> None:
        tracker = Tracker()
        self._scanner = scan.Scanner(tracker.flow_tracker, Unwrapper())
        self._archive = Archive(tracker, self._scanner, self._mapping)

    def read(self, header: bytes, blocks: bytes) -> None:
        """Take in packet blocks, whose interfaces the `header` describes."""
        scanner = self._scanner
        if scanner.now - scanner.began > RENEWAL:
            samples = list(self._archive.samples(scanner.now))
            self._begin()
            scan_replay(samples, scanner.now, self._scanner)
            gc.collect()  # a tracker is full of cycles
        records = scan.Records(BytesIO(header + blocks).readinto)
        scan.Stepper([records], [self._scanner]).run()
        self._link = records.interfaces[0].link

    def start_of_file(self, header: bytes, blocks: bytes) -> bytes:
        """Return the header with what must come before these packet blocks."""
        return with_replay(header, self._link, self._archive.samples(self._scanner.now), first_stamp(blocks))
