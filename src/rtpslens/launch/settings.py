"""The DDS settings that a command will run with, as far as they can be known before it starts."""

import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..common.privileges import sudo_user

#: Fast DDS 3 reads the first, and Fast DDS 2 the second. ROS 2 on Fast DDS 3 reads the second if the first is not set.
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_PROFILES_IN_WORKING_FOLDER = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")
_XML_COMMENT_OR_DECLARATION = re.compile(r"<!--.*?(-->|\Z)|<\?.*?(\?>|\Z)", re.DOTALL)
#: CYCLONEDDS_URI lists files and pieces of XML, with commas between them.
_CYCLONE_SOURCE = re.compile(r"<.*?>(?=\s*(?:,|\Z))|[^\s,][^,]*", re.DOTALL)
_MAX_XML_SIZE = 1 << 20
#: How the names begin of the variables that say where a DDS program sends.
_DDS_PREFIXES = ("ROS_", "ROS2_", "RMW_", "FASTDDS_", "FASTRTPS_", "CYCLONEDDS_", "OSPL_", "NDDS_", "OPENDDS_")


def dds_settings_before_sudo() -> dict[str, str]:
    """Return the DDS variables with which the user ran sudo.

    This needs root. sudo clears these variables, and without ROS_LOCALHOST_ONLY or ROS_DOMAIN_ID the command would
    send to the whole network.
    """
    process = os.getppid() if sudo_user() else 0
    with suppress(OSError):
        while process:
            name, _, rest = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")
            if name.endswith(b"(sudo"):
                entries = os.fsdecode(Path(f"/proc/{process}/environ").read_bytes()).split("\0")
                pairs = (entry.partition("=") for entry in entries if entry.startswith(_DDS_PREFIXES))
                return {variable: value for variable, _, value in pairs}
            process = int(rest.split()[1])
    return {}


class Settings:
    """The variables of the environment. Those that the command's own text sets override them."""

    def __init__(self, command: str, environment: Mapping[str, str]) -> None:
        self.command, self.environment = command, environment
        words = command.split()
        with suppress(ValueError):  # the shell will report a quote that is not closed
            words = shlex.split(command)
        assignments = (word.partition("=") for word in words if "=" in word)
        self.set_by_command = {name: value.rstrip(";&") for name, _, value in assignments}

    def __getitem__(self, name: str) -> str:
        return self.set_by_command.get(name, self.environment.get(name, ""))

    def fast_dds_files(self) -> list[str]:
        """The user's own XML profiles.

        If the command names one in a way that we cannot read, the variable's name stands for it.
        """
        named = [self[name] or name for name in PROFILE_VARIABLES if self[name] or name in self.command]
        return named + [name for name in _PROFILES_IN_WORKING_FOLDER if Path(name).is_file()]

    def cyclone_sources(self) -> list[str]:
        return _CYCLONE_SOURCE.findall(self["CYCLONEDDS_URI"])


def xml_of(source: str) -> str | None:
    """Return the XML that `source` is or names, without its comments. None if it cannot be read."""
    if not source.startswith("<"):
        path = Path(os.path.expandvars(source.strip().removeprefix("file://")))
        try:
            if not path.is_file():  # a pipe can be read only once
                return None
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                source = file.read(_MAX_XML_SIZE)
        except OSError:
            return None
    return _XML_COMMENT_OR_DECLARATION.sub("", source).strip()
