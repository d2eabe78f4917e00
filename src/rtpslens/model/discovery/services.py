"""The end of a vendor's service participants, which stop with their last application and send no disposal."""

from collections import defaultdict

from ...wire import vendors
from ..basics.participants import SECOND, Moment, Participant
from ..basics.window import CaptureWindow


def _goodbyes(participant: Participant) -> list[Moment | None]:
    """Return when each known part of an application shut down cleanly, or None for a part that never did.

    In a capture that began late, a participant of which nothing is known may be a vendor's service, so it is not
    counted as a part.
    """
    if participant.disposed:
        return [participant.disposed]
    if participant.description and not participant.description.is_service:
        return [None]
    endpoints = [endpoint for endpoint in participant.endpoints.values() if endpoint.data or endpoint.removed]
    if participant.data and participant.data.is_service:  # with SquashParticipants, it has the applications' endpoints
        return [endpoint.removed for endpoint in endpoints]
    return [None for endpoint in endpoints if endpoint.data]


def end_services(participants: list[Participant], window: CaptureWindow) -> None:
    """Treat a vendor's service as disposed if it fell silent just after all of its applications had shut down
    cleanly.
    """
    federations: dict[bytes, list[Participant]] = defaultdict(list)
    for participant in participants:
        if vendors.of(participant.vendor_id).services.shutdown_time and participant.decoded.process_key:
            federations[participant.decoded.process_key].append(participant)
    for members in federations.values():
        goodbyes = [goodbye for member in members for goodbye in _goodbyes(member)]
        if not goodbyes or not all(goodbyes):
            continue
        latest = max(members, key=lambda member: member.last)
        shutdown_time = vendors.of(latest.vendor_id).services.shutdown_time * SECOND
        is_soon = latest.last.time - max(filter(None, goodbyes)).time <= shutdown_time
        if is_soon and window.silence(latest) > latest.period:
            for member in members:
                member.disposed = member.disposed or latest.last
