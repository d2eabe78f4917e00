"""A reader that leaves a writer's HEARTBEATs unmet."""

from .. import scan
from ..model import System
from ..model.stalls import Stall


def stall_of(system: System, proxy: scan.ReaderProxy, least: int) -> Stall | None:
    return system.stalls.of_proxy(proxy, least)
