"""The tables of tshark's `-z`, in its layout."""

from typing import Protocol

from ...errors import InputError
from ..batch import Batch
from ..context import Context
from .conversations import LAYERS, Conversations, Endpoints
from .counts import ExpertSummary, ProtocolHierarchy
from .intervals import IoStatistics


class Table(Protocol):
    needs: frozenset[str]

    def add(self, batch: Batch) -> None: ...

    def text(self, context: Context) -> str: ...


def table_for(request: str) -> Table:
    """Return the table that `-z` names. Raises `InputError` for one that we lack, or for a bad filter in it."""
    kind, _, rest = request.partition(",")
    detail, _, arguments = rest.partition(",")
    if kind == "expert":
        return ExpertSummary(rest)
    if kind == "io" and detail in ("stat", "phs"):
        return IoStatistics(arguments) if detail == "stat" else ProtocolHierarchy(arguments)
    if kind in ("conv", "endpoints") and detail in LAYERS:
        return (Conversations if kind == "conv" else Endpoints)(detail, arguments)
    layers = ", ".join(LAYERS)
    raise InputError(
        f"-z {request} is not supported; there are io,stat, io,phs, expert, and conv and endpoints for {layers}"
    )
