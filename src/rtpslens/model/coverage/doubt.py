"""What the capture could have shown. A finding that rests on a missing packet asks here first."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import product

from ... import scan
from ...wire import entities, vendors
from ...wire.primitives import ip_text
from ..basics.host_state import HostState
from ..basics.participants import Endpoint, Participant, is_client
from ..basics.sampling import has_missed_since, is_sampled
from ..basics.spans import without
from ..discovery.contacts import announcer
from ..identity.hosts import Host
from ..thresholds import ANSWER_TIMEOUT, STALL_TIMEOUT
from .blind_spots import BlindSpots

#: A topic with more pairs of a writer and a reader is not looked at pair by pair, and stays `unknown`.
_MOST_PAIRS = 1000

_ShmOwner = tuple[HostState, tuple[int, int], int | None]


class CaptureCoverage(BlindSpots):
    """What the capture can see: the hosts between which it holds unicast, the participants whose endpoints it knows,
    and its blind spots.
    """

    @cached_property
    def _owners(self) -> dict[str, list[Host]]:
        """The hosts that have each address."""
        owners: dict[str, list[Host]] = defaultdict(list)
        for host in self._topology.hosts:
            for address in {ip for evidence in host.host_evidence for ip in evidence.sources | evidence.own}:
                owners[address].append(host)
        return owners

    @cached_property
    def _paths(self) -> dict[Host, dict[Host, int]]:
        """A switch floods the frames for a host that has gone, so those do not show what the capture can see."""
        paths: dict[Host, dict[Host, int]] = defaultdict(dict)
        window = self._topology.window
        gone = {
            host: max(participant.last.frame for participant in host.participants)
            for host in self._topology.hosts
            if len(window.files) == 1 and all(window.silence(each) > STALL_TIMEOUT for each in host.participants)
        }
        for (source, target), frame in self._topology.flow_tracker.neighbours.paths.items():
            for sender in self._owners.get(ip_text(source), ()):
                for receiver in self._owners.get(ip_text(target), ()):
                    if frame < gone.get(receiver, frame + 1):
                        paths[sender].setdefault(receiver, frame)
        return paths

    def path(self, sender: Participant, receiver: Participant) -> int | None:
        """Return a frame that shows that the capture sees unicast from the first participant's host to the second's."""
        a, b = self._topology.host_of.get(sender), self._topology.host_of.get(receiver)
        return self._paths[a].get(b) if a and b else None

    def hosts_in_sight(self, sender: Participant) -> Collection[Host]:
        """The hosts to which the capture sees unicast from a participant's host. Its own host can be one of them."""
        return self._paths[host] if (host := self._topology.host_of.get(sender)) else ()

    @cached_property
    def sees_unicast(self) -> bool:
        return any(a is not b for a, receivers in self._paths.items() for b in receivers)

    @cached_property
    def _user_traffic(self) -> set[frozenset[Host | None]]:
        host_of = self._topology.host_of.get
        unnamed = {
            frozenset((host_of(writer.participant), host))
            for writer in self._topology.endpoints
            if writer.writer_state
            for to in self._topology.destinations[writer.writer_state]
            if to.target is None and entities.is_user(writer.entity)
            for host in self._owners.get(ip_text(to.address), ())
        }
        return unnamed | {
            frozenset((host_of(sender), host_of(receiver)))
            for sender, named in self._topology.named.items()
            for receiver, flows in named.items()
            if any(entities.is_user(flow.writer_state.entity) for flow in flows)
        }

    def sees_user_traffic(self, a: Participant, b: Participant) -> bool:
        """Whether the capture holds more than discovery between the hosts of two participants."""
        return frozenset(map(self._topology.host_of.get, (a, b))) in self._user_traffic

    def sees_all_samples(self, writer: Endpoint, reader: Endpoint) -> bool:
        """Whether `--run` left the writer no way to the reader but its private network, so that silence is real.

        The command may have turned shared memory on again. Within a process, only Fast DDS can be made to send packets.
        """
        sender, receiver, process_of = writer.participant, reader.participant, self._topology.process_of
        if not self._topology.window.hides_nothing or receiver.offers_shared_memory:
            return False
        if writer.data and reader.data and writer.data.data_sharing & reader.data.data_sharing:
            return False
        is_one_process = process_of.get(sender, sender) is process_of.get(receiver, receiver)
        return not is_one_process or sender.vendor_id == vendors.FAST_DDS

    def would_sample(self, writer: Endpoint, reader: Endpoint) -> bool:
        """Whether our sample of shared memory would hold a trace of anything that this writer had sent this reader."""
        sender, receiver = writer.participant, reader.participant
        since = max(writer.seen, reader.seen).time + ANSWER_TIMEOUT  # some of the first burst is always missed
        if not self.samples_between(writer, reader) or has_missed_since(sender.stats, since):
            return False
        return not self.doubt(sender, receiver, since)

    def samples_between(self, writer: Endpoint, reader: Endpoint) -> bool:
        """Whether these two would use the shared memory that we sample."""
        sender, receiver, process_of = writer.participant, reader.participant, self._topology.process_of
        is_heard = is_sampled(sender) and is_sampled(receiver)
        is_watched = sender in self._watched and receiver in self._watched
        if not ((is_heard or is_watched) and writer.data and reader.data):
            return False
        if writer.data.data_sharing & reader.data.data_sharing or process_of.get(sender) is process_of.get(receiver):
            return False
        if is_watched and self._shm_owner(sender) == self._shm_owner(receiver):
            return True
        flows = self._topology.named[receiver].get(sender, ()) if is_heard else ()
        return any(
            isinstance(flow, scan.ReaderProxy) and flow.answered and entities.is_user(flow.entity) for flow in flows
        )

    def _shm_owner(self, participant: Participant) -> _ShmOwner | None:
        """The folder and the user of a participant's files in /dev/shm, if they are in order."""
        process = self._topology.host_process(participant) if participant.offers_shared_memory else None
        files = process.shm if process else None
        if files is None or files.has_lost_segment:
            return None
        state = self._topology.window.host_state(participant)
        return None if state.unread_times(participant) else (state, files.folder, files.user)

    @cached_property
    def _watched(self) -> set[Participant]:
        """The participants whose ports and segments the sampler could read, even if nothing passed through them."""
        owners = {each: owner for each in self._topology.participants if (owner := self._shm_owner(each))}
        heard = {owner for each, owner in owners.items() if is_sampled(each)}
        return {each for each, owner in owners.items() if owner in heard or owner[0].sampled_folders == {owner[1]}}

    def is_idle(self, writers: Sequence[Endpoint], readers: Sequence[Endpoint]) -> bool:
        """Whether these writers really sent these readers nothing, although some of them share a host, where samples
        can be hidden.
        """
        if len(writers) * len(readers) > _MOST_PAIRS or any(writer.samples for writer in writers):
            return False
        return all(
            self.would_sample(writer, reader)
            or (
                (self.sees_all_samples(writer, reader) or self._has_only_the_wire(writer, reader))
                and not self.doubt(writer.participant, reader.participant)
            )
            for writer, reader in product(writers, readers)
        )

    def _has_only_the_wire(self, writer: Endpoint, reader: Endpoint) -> bool:
        """Whether a reader in another process announces only IP locators, and the capture sees such traffic there."""
        sender, receiver, process_of = writer.participant, reader.participant, self._topology.process_of
        if not (writer.data and reader.data) or writer.data.data_sharing & reader.data.data_sharing:
            return False
        is_apart = sender in process_of and process_of.get(receiver, process_of[sender]) is not process_of[sender]
        has_only_ip = all(locator.ip for locator in (*receiver.locators, *reader.data.unicast))
        is_heard = receiver in self._topology.named.get(sender, ()) and self.sees_user_traffic(sender, receiver)
        return is_apart and has_only_ip and is_heard

    @cached_property
    def _losing_addresses(self) -> set[bytes]:
        contrasts = self._topology.flow_tracker.datagrams.contrasts
        return {contrast.source for contrast in contrasts if not contrast.beyond and len(contrast.losses) > 1}

    def lacks_datagrams(self, sender: Participant) -> bool:
        """Whether datagrams of some size from the sender's address have lately all failed to reach the capture."""
        return any(source.address in self._losing_addresses for source in sender.source_addresses)

    def knows(self, kind: str, participant: Participant) -> bool:
        """Whether the capture holds every announcement of a writer, or of a reader, that this participant has made."""
        state = self._topology.writer_states[participant].get(announcer(kind))
        if participant.is_secured:
            return False
        if any(each.kind == kind and not (each.data or each.removed) for each in participant.endpoints.values()):
            return False
        if participant.uses_server:
            is_listed = participant.is_server or any(each.data for each in participant.endpoints.values())
            return is_listed and participant.seen.time <= self._listed_at[kind]
        if state is None or not (state.available or state.seen.count):
            return self._has_none_to_announce(participant)
        offered = [(max(state.available, 1), state.offered + 1 if state.available else state.seen.end)]
        return not without(offered, state.complete.spans(), state.skipped.spans())

    @cached_property
    def _listed_at(self) -> dict[str, int]:
        """When every Discovery Server had told `--ask` of all its clients' writers, and readers. -1 if one had not."""
        servers = [each for each in self._topology.participants if each.is_server]
        return {
            kind: min((self._end_of_listing(server, kind) for server in servers), default=-1)
            for kind in ("writer", "reader")
        }

    def _end_of_listing(self, server: Participant, kind: str) -> int:
        """A listing counts only if the capture also holds whatever the server has offered since."""
        state = self._topology.writer_states[server].get(announcer(kind))
        if state is None or self.doubt(server):
            return -1
        ends = (
            proxy.last
            for proxy in self._topology.asker_proxies[state]
            if proxy.received is not None and proxy.received.count
            if not without([(proxy.base, state.offered + 1)], state.complete.spans())
        )
        return max(ends, default=-1)

    def _has_none_to_announce(self, participant: Participant) -> bool:
        """Dust's discovery writers greet a new peer together, but one that has nothing to announce stays silent."""
        if vendors.of(participant.vendor_id).announces_no_endpoints:
            return False
        states = map(self._topology.writer_states[participant].get, entities.SEDP_WRITERS)
        return any(state and state.complete.has(1) for state in states)

    @cached_property
    def _half_known(self) -> set[tuple[str, int | None]]:
        return {
            (kind, participant.domain)
            for participant in self._topology.participants
            for kind in ("writer", "reader")
            if participant in self._topology.address_strangers
            or not self.knows(kind, participant)
            or self._may_hide_announcements(participant, kind)
        }

    def _may_hide_announcements(self, participant: Participant, kind: str) -> bool:
        """Whether an announcement may be missing without any later HEARTBEAT or acknowledgement showing the gap."""
        if (state := self._topology.writer_states[participant].get(announcer(kind))) is None:
            return self.doubt(participant) is not None
        if any(proxy.base > max(state.offered + 1, state.seen.end) for proxy in self._topology.proxies[state]):
            return True
        heartbeats = (destination.heartbeat_time for destination in self._topology.destinations[state])
        return self.doubt(participant, None, max(heartbeats, default=participant.seen.time)) is not None

    def knows_all(self, kind: str, domain: int | None) -> bool:
        """Whether the capture holds every announcement of a writer, or of a reader, in this domain."""
        return self._knows_all_heard(kind, domain) and self._with_unseen_servers.isdisjoint({domain, None})

    def knows_all_for(self, kind: str, participant: Participant) -> bool:
        """Whether the capture holds every announcement of a writer, or of a reader, that this participant can find."""
        return self._knows_all_heard(kind, participant.domain) and not self._may_have_unseen_server(participant)

    def _knows_all_heard(self, kind: str, domain: int | None) -> bool:
        return self._half_known.isdisjoint({(kind, domain), (kind, None)}) and domain not in self._joined_domains

    @cached_property
    def _joined_domains(self) -> set[int | None]:
        """The domains of Discovery Servers' clients, if there are several. A peer may then be in any of them."""
        domains = {each.domain for each in self._topology.participants if is_client(each)}
        return domains if len(domains - {None}) > 1 else set()

    @cached_property
    def _with_unseen_servers(self) -> set[int | None]:
        return {each.domain for each in self._topology.participants if self._may_have_unseen_server(each)}

    def _may_have_unseen_server(self, participant: Participant) -> bool:
        """A client does not announce its Discovery Servers, so only a capture of its whole host shows all of them."""
        is_whole = self._topology.host_process(participant) and "lo" in self._topology.window.interface_names.values()
        return is_client(participant) and not is_whole
