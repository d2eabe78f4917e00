"""Which rules give a true account of each family of mutations. The labels are model-labelled.

Some names belong to no rule yet. `scoring` judges the symptoms that any fault can have by the programs' counts.
"""

from typing import NamedTuple


class Account(NamedTuple):
    causes: str = ""
    """The rules that name the cause, if samples were lost or held up."""
    always: str = ""
    """The rules that are true of it even if every sample arrives."""
    symptoms: str = ""
    """More rules that are true if samples were lost, and that do not name the cause."""
    announced: bool = False
    """The cause can be read from the two endpoints' announcements."""
    isolates: bool = False
    """The setting exists to keep participants apart, so two that do not meet are no sign of a fault."""
    in_host_state: bool = False
    """The cause can be read from the state of its host, which a capture by rtpslens holds."""


_GONE = "lease-expired participant-silent"
#: The acknowledgements of any reliable reader can be cut off, such as those of ROS 2's own topics.
_CUT_OFF = f"{_GONE} reader-stalled"
_FRAGMENTS = "large-datagrams-lost fragment-loss ip-fragmentation"
_BUFFERS = "reassembly-full burst-over-buffer receive-buffer-full"
_FROZEN = "shm-port-unread receive-buffer-full"
_LOSS = "sample-loss fragment-loss ip-fragmentation messages-lost retransmission-storm slow-repair"

UNNAMED = Account()  # No rule names the cause, so `path-broken` is the best answer.

# Endpoints
QOS = Account("qos-incompatible", announced=True)
DURABILITY = Account("qos-incompatible latched-sample-missed written-before-match", announced=True)
DEADLINE = Account("qos-incompatible", "deadline-missed", announced=True)
LIVELINESS = Account("qos-incompatible", "liveliness-lost", announced=True)
LIFESPAN = Account("lifespan-expired", announced=True)
HISTORY = Account("reader-history-full latched-history-short burst-over-depth sample-loss")
PARTITION = Account("partition-mismatch", announced=True)
TYPE = Account("type-mismatch payload-mismatch type-hash-mismatch", announced=True)
KEY = Account("key-mismatch type-mismatch payload-mismatch", announced=True)
NAME = Account("topic-name-mismatch ros-name-mangling no-publisher no-subscriber")
EARLY = Account("written-before-match first-samples-missed")

# Services
SERVICE_NAME = Account("service-name-mismatch service-no-server")
NO_SERVER = Account("service-no-server")
RMW = Account("service-rmw-mismatch")
EARLY_CALL = Account(f"{EARLY.causes} service-reply-race")
UNANSWERED = Account("service-unanswered")
RACE = Account("service-reply-race", symptoms="discovery-stalled")

# Discovery
DOMAIN = Account("domain-mismatch", announced=True, isolates=True)
LOCALHOST = Account("localhost-only started-offline wrong-interface", isolates=True)
SERVER = Account("server-id-mismatch not-super-client", "discovery-server-silent", isolates=True)
MULTICAST = Account("initial-peer-range nobody-heard port-mismatch localhost-only", "multicast-blocked", _GONE)
READER_GROUP = MULTICAST._replace(causes=f"{MULTICAST.causes} multicast-only-reader")
UNANNOUNCED = Account(isolates=True)
PORTS = Account("initial-peer-range port-mismatch")
DOMAIN_PORTS = Account("initial-peer-range port-mismatch domain-mismatch")
TRANSPORT = Account("no-common-transport")
LEASE = Account(always="lease-expired")
PREFIX = Account(always="guid-conflict guid-reused")
SHARED_MEMORY = Account("shm-unverified", "host-id-collision machine-id-cloned host-id-changed")
SHM_FILES = Account("shm-unreachable shm-unverified", symptoms="shm-port-unread", in_host_state=True)
SEGMENT = Account(always="shm-segment-small")

# Addresses and routes
INTERFACE = Account("wrong-interface unreachable-locator overlapping-subnets localhost-only")
LOCATOR = Account("wrong-interface address-translated", "unreachable-locator dead-locator-blocks")
ROUTE = Account(
    "unreachable-locator wrong-interface overlapping-subnets wrong-route reverse-path-filter lost-in-transit",
    symptoms=_CUT_OFF,
)
ADDRESS = Account("started-offline interface-lost", "unreachable-locator host-id-changed", _GONE)

# The network
FIREWALL = Account("unreachable-locator lost-in-transit", symptoms=_CUT_OFF)
OUTAGE = Account(f"network-outage interface-lost lost-in-transit peer-forgotten {_GONE}", symptoms=_CUT_OFF)
SIZE = Account(f"{_FRAGMENTS} {_BUFFERS} payload-mismatch", "large-datagrams-lost", _GONE)
LOSS = Account("lost-in-transit reassembly-full", _LOSS, _GONE)
SLOW = Account(f"link-saturated needless-multicast {_LOSS}")
RESENDS = Account("slow-repair", always="retransmission-storm")

# Processes and clocks
SILENT = Account("publisher-silent")
DISCARDED = Account("subscription-discarded")
PROCESS = Account("reader-stalled node-exited", _GONE, _FROZEN)
PAUSE = Account("reader-stalled rate-changed lease-expired", symptoms=_FROZEN)
RESTART = Account(_GONE, "process-restarted")
EXIT = Account(always="node-exited")
CLOCK = Account("lifespan-expired", "clock-skew clock-step")
