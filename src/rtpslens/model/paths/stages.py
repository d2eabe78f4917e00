"""Judges each stage of the path between one writer and one reader."""

from msgspec.structs import replace

from ..basics.participants import Endpoint
from ..coverage.bystander import doubt_of_bystander
from ..delivery.deliveries import Delivery
from ..observations import Observations
from . import between_vendors, discovery, host, receive, repairs, send, static_transforms, use
from .path import Path


def judge_path(
    system: Observations, writer: Endpoint, reader: Endpoint, delivery: Delivery | None, is_match: bool
) -> Path:
    """Judge one path.

    `is_match` is what the announcements say. Traffic can prove a match even if they say otherwise.
    """
    path = Path([writer], [reader], delivery, is_match)
    discovery.judge(system, path)
    host.judge_shared_memory(system, path)
    send.judge(system, path)
    if delivery:
        receive.judge(system, path, delivery)
        if not delivery.is_sampled:  # a reader there asks only for what is still on its way
            repairs.judge(path, delivery)
        host.judge(system, path, delivery)
        use.judge(system, path, delivery)
        static_transforms.judge(system, path, delivery)
        between_vendors.judge(path, delivery)
    use.judge_history(system, path)
    if path.breaks and (doubt := doubt_of_bystander(system.links, writer.participant, reader.participant)):
        path.breaks = [replace(at, doubt=doubt) if at.stage in ("send", "receive") else at for at in path.breaks]
    return path
