"""Masks the parts of names that are known to change from run to run."""

import re
from collections.abc import Callable, Container, Iterable, Sequence

from ..model import Participant
from ..model.identity.processes import CONTAINER_PIDS

Mask = Callable[[str], str]
#: Gives the mask for the names that one participant announces.
Masks = Callable[[Participant], Mask]

#: What tf2, MoveIt, RViz and ros2_control put before an object's address, a time or a random number in a node's name.
_GENERATED = re.compile(
    r"(transform_listener_impl_|_private_|\bmoveit_|interactive_marker_display_|\brviz2?_|\brqt_gui_cpp_node_)"
    r"[0-9a-f]{8,}(?![0-9a-z])"
)
#: Launch's `AnonName` adds its host's name, its pid and a random number, which on a 64-bit host is this long.
_ANONYMOUS = re.compile(r"(?<![^/])([^_/]+)_\w{1,256}?_\d{1,7}_\d{14,19}(?!\d)")
_GUID = re.compile(r"(?<![0-9a-f])[0-9a-f]{8}(?:[_.:-]?[0-9a-f]{8}){2,3}(?![0-9a-f])")
_NUMBER = re.compile(r"(?<!\d)\d{3,7}(?!\d)")


def own_numbers(participant: Participant, number: re.Pattern[str] = _NUMBER) -> Mask:
    """Return a mask for the participant's pid, and for its host's name if that is a container's hash."""
    pid = participant.pid or participant.pid_low16 or 0
    host = (participant.data.host_name if participant.data else None) or ""
    spellings = (host, host.replace("-", "_")) if re.search(r"[0-9a-f]{6}", host) else ()

    def is_pid(digits: str) -> bool:
        return int(digits) >= CONTAINER_PIDS and (int(digits) if participant.pid else int(digits) & 0xFFFF) == pid

    def mask(name: str) -> str:
        for spelling in spellings:
            name = name.replace(spelling, "*")
        return number.sub(lambda match: "*" if is_pid(match[0]) else match[0], name)

    return mask


def anonymous_names(participants: Iterable[Participant]) -> Mask:
    """Return a mask for what `AnonName` adds. Unless the host's name is announced, only the first word stays."""
    hosts = {re.sub("[.:-]", "_", p.data.host_name) for p in participants if p.data and p.data.host_name}
    spellings = "|".join(map(re.escape, sorted(hosts, key=len, reverse=True))) or "(?!)"
    with_host = re.compile(rf"_(?:{spellings})_\d{{1,7}}_\d{{6,19}}(?!\d)")
    return lambda name: _ANONYMOUS.sub(r"\1_*", with_host.sub("_*", name))


def masks(prefixes: Container[bytes], variable_parts: Sequence[str], without_anonymous: Mask = str) -> Masks:
    """Put `*` for a pid, a GUID with one of these prefixes, a library's generated number, and the user's patterns."""

    def without_guid(match: re.Match[str]) -> str:
        return "*" if bytes.fromhex(re.sub(r"[_.:-]", "", match[0])[:24]) in prefixes else match[0]

    def mask_for(participant: Participant) -> Mask:
        without_own = own_numbers(participant)

        def mask(name: str) -> str:
            for pattern in variable_parts:
                name = re.sub(pattern, "*", name)
            return without_own(_GENERATED.sub(r"\1*", _GUID.sub(without_guid, without_anonymous(name))))

        return mask

    return mask_for
