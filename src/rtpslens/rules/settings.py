"""Puts into words the settings with which a process runs, where the capturing host has recorded them."""

from collections.abc import Iterable

from ..common.wording import listed
from ..model import Participant, System


def settings_of(system: System, participants: Iterable[Participant], *variables: str) -> list[str]:
    """Return a sentence for each process of the participants whose environment is known."""
    sentences = {}
    for participant in participants:
        process = system.host_process(participant)
        if process and process.variables is not None and process not in sentences:
            known = process.variables
            values = [f"{name}={known[name]}" if name in known else f"no {name}" for name in variables]
            if process.xml_file:
                is_inline = process.xml_file.startswith("XML in ")
                values.append(process.xml_file if is_inline else f"the XML file {process.xml_file}")
            sentences[process] = f"{participant.label}, pid {process.pid}, was started with {listed(values)}."
    return list(sentences.values())
