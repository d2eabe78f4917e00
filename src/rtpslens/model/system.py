"""Everything that is known at one moment: what the rules judge and the report shows."""

from functools import cached_property

from .breaks.base import Break
from .breaks.calls import call_breaks
from .breaks.domains import divided_topics, lone_commands
from .breaks.mute_nodes import has_busy_node, is_stream, mute_nodes
from .breaks.names import misnamed_services, misnamed_topics
from .breaks.pairs import pair_breaks
from .breaks.presence import presence_breaks, unread_port_breaks
from .breaks.unicast_stops import unicast_stops
from .breaks.unmangled import unmangled_topics
from .breaks.writers import writer_breaks
from .observations import Observations
from .paths.path import SAME_HOST, Path
from .paths.topics import Paths


class System(Observations):
    """The observations, with the paths and the breaks that follow from them."""

    @cached_property
    def paths(self) -> Paths:
        return Paths(self)

    @cached_property
    def breaks(self) -> list[Break]:
        """Every break once. A break that a path only inherits from its participants is left out."""
        return [
            *(at for participant in self.participants for at in self.once(presence_breaks, participant)),
            *(at for participant in self.participants for at in self.once(unread_port_breaks, participant)),
            *self.once(pair_breaks).all,
            *self.once(unicast_stops).values(),
            *misnamed_topics(self),
            *unmangled_topics(self),
            *misnamed_services(self),
            *divided_topics(self),
            *lone_commands(self),
            *(at for writer in self.endpoints if writer.has_traffic for at in self.once(writer_breaks, writer)),
            *(at for path in self.paths.all for at in path.breaks if not at.source),
            *mute_nodes((path.writer, path.reader) for path in self.paths.all if self._seems_idle(path)),
            *call_breaks(self),
        ]

    def _seems_idle(self, path: Path) -> bool:
        """A sensor's steady flow leaves some trace in a sample of shared memory, though that misses some messages."""
        if path.hidden == SAME_HOST and is_stream(path.writer) and not (path.breaks or path.writer.samples):
            return self.coverage.samples_between(path.writer, path.reader) and has_busy_node(path.writer)
        return path.status == "idle"
