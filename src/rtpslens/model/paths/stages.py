"""Judges each stage of the path between one writer and one reader."""

from ..basics.participants import Endpoint
from ..delivery.deliveries import Delivery
from . import discovery, receive, send
from .facts import Facts
from .path import Path


def judge_path(facts: Facts, writer: Endpoint, reader: Endpoint, delivery: Delivery | None, is_match: bool) -> Path:
    """`is_match` is what their announcements say. Traffic can prove a match all the same."""
    path = Path([writer], [reader], delivery, is_match)
    discovery.judge(facts, path)
    send.judge(facts, path)
    if delivery:
        receive.judge(facts, path, delivery)
    return path
