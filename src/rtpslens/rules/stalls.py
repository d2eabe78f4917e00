"""A reader that leaves a writer's HEARTBEATs unmet."""

from .. import scan
from ..model import System
from ..model.stalls import Stall as Stall


def stall_of(system: System, proxy: scan.ReaderProxy, least: int) -> Stall | None:
    stall = system.stalls.of_proxy(proxy, least)
    return stall and stall._replace(frames=[frame for frame, _ in stall.frames])  # type: ignore[misc]
