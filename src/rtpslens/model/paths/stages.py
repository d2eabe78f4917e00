"""Judges each stage of the path between one writer and one reader."""

from ..basics.participants import Endpoint
from ..delivery.deliveries import Delivery
from ..observations import Observations
from . import discovery, receive, send, use
from .path import Path


def judge_path(
    system: Observations, writer: Endpoint, reader: Endpoint, delivery: Delivery | None, is_match: bool
) -> Path:
    """`is_match` is what their announcements say. Traffic can prove a match all the same."""
    path = Path([writer], [reader], delivery, is_match)
    discovery.judge(system, path)
    send.judge(system, path)
    if delivery:
        receive.judge(system, path, delivery)
        use.judge(system, path, delivery)
    return path
