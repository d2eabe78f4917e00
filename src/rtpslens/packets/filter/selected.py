"""The submessages and frames that `--topic` and `--node` select."""

from collections.abc import Callable

import numpy as np

from ...common.selection import Selection
from ...model import Participant
from ...model.ros.nodes import owner_names
from ...wire import entities, ros
from ..batch import Array, Batch, mapped
from ..context import Context
from ..fields.lookup import field_named
from ..fields.names import Conversation, conversations, is_addressed


class Selected:
    """A node's traffic is that of its own writers and readers, and its participant's discovery."""

    needs = frozenset(("names",))

    def __init__(self, selection: Selection, context: Context) -> None:
        self.selection, self._context = selection, context
        self._topics: dict[str | None, bool] = {}
        self._topics_read: dict[Participant | None, set[str | None]] = {}

    def wants(self, talk: Conversation) -> bool:
        """A vendor's own topics are wanted only if `--topic` asks for them."""
        is_stock = (
            talk.endpoint and talk.endpoint.data and talk.endpoint.data.is_stock and talk.endpoint.kind == "writer"
        )
        if is_stock and not self.selection.topics:
            return False
        return self._has_topic(talk.topic) and self._has_node(talk)

    def submessages(self, batch: Batch) -> Array:
        """Whether each row of the batch's submessages is selected."""
        if not self.selection:
            return np.ones(len(batch.rows("submessages")), bool)
        return self._submessages(batch, self.wants)

    def frames(self, batch: Batch) -> Array:
        """A mask of the frames with a selected submessage, or with an announcement of a selected topic."""
        frame = batch.rows("submessages").frame
        mask = batch.mask(frame[self.submessages(batch)])
        if self.selection.topics:
            discovery = batch.only(batch.mask(frame[self._submessages(batch, self._announces)]))
            topics = field_named("rtps.param.topicName").column(discovery)
            mask[topics.frame[mapped(self._has_topic, topics.values, bool)]] = True
        return mask

    def _submessages(self, batch: Batch, wanted: Callable[[Conversation], bool]) -> Array:
        if self._context.growing:
            self._topics_read = {}
        _, distinct, codes = conversations(batch)
        chosen = is_addressed(batch).copy()
        chosen[is_addressed(batch)] = np.fromiter(map(wanted, distinct), bool, len(distinct))[codes]
        return chosen

    def _announces(self, talk: Conversation) -> bool:
        return talk.writer_id in entities.SEDP_WRITERS and not talk.from_reader and self._has_node(talk)

    def _has_topic(self, topic: str | None) -> bool:
        if topic not in self._topics:
            self._topics[topic] = self.selection.has_topic(ros.topic_names(topic))
        return self._topics[topic]

    def _has_node(self, talk: Conversation) -> bool:
        if not self.selection.nodes:
            return True
        writer, reader = talk.writer_participant, talk.reader_participant
        if not entities.is_user(talk.writer_id) or talk.topic is None:
            return any(self.selection.has_participant(owner_names(end)) for end in (writer, reader) if end)
        if writer and self._owns(writer, talk.writer_id):
            return True
        if reader and talk.reader_id:
            return self._owns(reader, talk.reader_id)
        return talk.topic in self._read_by(reader)

    def _owns(self, participant: Participant, entity: int) -> bool:
        return self.selection.has_endpoint(owner_names(participant), participant.ros.node_of(entity))

    def _read_by(self, participant: Participant | None) -> set[str | None]:
        """The topics of a participant's selected readers. A packet that names no participant counts as sent to all."""
        if participant not in self._topics_read:
            analysis = self._context.analysis
            everyone = analysis.tracker.participants if analysis else []
            self._topics_read[participant] = {
                endpoint.topic
                for each in ([participant] if participant else everyone)
                if self.selection.has_participant(owner_names(each))
                for endpoint in each.endpoints.values()
                if endpoint.kind == "reader" and self._owns(each, endpoint.entity)
            }
        return self._topics_read[participant]
