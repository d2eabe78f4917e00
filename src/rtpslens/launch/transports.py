"""The environment variables that make DDS programs send everything through the network, where it can be captured."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

#: Fast DDS 3 reads the first of each pair, and Fast DDS 2 the second.
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
PROFILES_IN_WORKING_FOLDER = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
OUR_PROFILES = Path(__file__).with_name("no_shared_memory.xml")
#: ROS 2's localhost mode, up to Humble and after it: the variable, its value in that mode, and its default.
_LOCALHOST_MODES = (("ROS_LOCALHOST_ONLY", "1", "0"), ("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST", "SUBNET"))
_CYCLONE_WITHOUT_SHARED_MEMORY = "<SharedMemory><Enable>false</Enable></SharedMemory>"


class Changes(NamedTuple):
    variables: dict[str, str]
    notes: list[str]
    """What to tell the user."""


def network_only(command: str, environment: Mapping[str, str], private_network: bool) -> Changes:
    """A user's own Fast DDS XML stays in force, and no change lets traffic reach further than before."""
    variables, notes = {}, []
    if not environment.get("FASTDDS_BUILTIN_TRANSPORTS", "").startswith("UDP"):
        variables["FASTDDS_BUILTIN_TRANSPORTS"] = "UDPv4"
    own_files = [environment[name] for name in PROFILE_VARIABLES if environment.get(name)]
    own_files += [name for name in PROFILES_IN_WORKING_FOLDER if Path(name).is_file()]
    own_files += [name for name in PROFILE_VARIABLES if name in command]  # ours would win under the other name
    if own_files:
        notes.append(
            f"Fast DDS keeps your {own_files[0]}. What that leaves to shared memory, to data sharing or to delivery"
            " within a process cannot be captured."
        )
    else:
        # ROS 2 warns of the old name from Kilted on. Its distributions are named in alphabetical order.
        has_fast_dds_3 = environment.get("ROS_VERSION") == "2" and environment.get("ROS_DISTRO", "") >= "kilted"
        variables |= dict.fromkeys(PROFILE_VARIABLES[:1] if has_fast_dds_3 else PROFILE_VARIABLES, str(OUR_PROFILES))
    for name, on, off in _LOCALHOST_MODES:
        if private_network and environment.get(name) == on:  # the whole network is this host
            variables[name] = off
    cyclone = environment.get("CYCLONEDDS_URI", "")
    if _mentions_shared_memory(cyclone):  # a later setting wins
        variables["CYCLONEDDS_URI"] = f"{cyclone},{_CYCLONE_WITHOUT_SHARED_MEMORY}"
    if variables:
        notes.insert(
            0,
            f"So that its DDS traffic can be captured, the command gets {', '.join(variables)}."
            " --keep-transports leaves them alone.",
        )
    return Changes(variables, notes)


def _mentions_shared_memory(cyclone_uri: str) -> bool:
    """Only XML turns Cyclone's shared memory on, and a Cyclone that was built without it refuses the setting."""
    texts = [cyclone_uri]
    for name in cyclone_uri.split(","):
        with suppress(OSError), Path(name.strip().removeprefix("file://")).open(errors="replace") as file:
            texts.append(file.read(1 << 20))
    return any("<sharedmemory" in text.lower() for text in texts)
