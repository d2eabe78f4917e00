"""The report's records of ROS 2: nodes, services, actions, transforms, logs and changes of state.

Names are ROS 2's. Times are seconds since the capture began.
"""

from msgspec import Struct as Record


class Node(Record):
    """A ROS 2 node."""

    name: str
    """The node's name, with its namespace."""
    participant: str
    """Its participant's GUID prefix."""
    life: int
    """Its participant's `life`."""
    domain: int | None
    """Its participant's domain."""
    publishes: list[str]
    """The topics that it has a publisher for."""
    subscribes: list[str]
    """The topics that it has a subscription to."""
    serves: list[str]
    """The services that it has a server for."""
    calls: list[str]
    """The services that it has a client for."""
    action_servers: list[str]
    """The actions that it has a server for."""
    action_clients: list[str]
    """The actions that it has a client for."""
    is_complete: bool
    """False if the capture does not show which node of the process owns each endpoint.

    The lists above may then lack names.
    """
    is_tool: bool
    """Whether ROS 2 hides it, as it does the nodes of the `ros2` command."""
    first_seen: float
    """When the capture first shows it."""
    ended: float | None
    """When it was destroyed, or its participant ended."""


class Call(Record):
    """A call of a service, or a goal of an action."""

    kind: str
    """`service` or `action`."""
    name: str
    """The name of the service or the action."""
    client: str | None
    """The calling node, or its participant's label if the node is not known."""
    server: str | None
    """The node that answered, or else the only one that could have."""
    start: float
    """When the request or the goal passed the capture point."""
    duration: float | None
    """Seconds from `start` until the reply or the result passed the capture point."""
    outcome: str
    """`answered`, `unanswered` or `pending`; for a goal `succeeded`, `aborted`, `canceled`, `rejected` or `pending`."""
    goal_id: str | None
    """A goal's UUID, as 32 hex digits."""
    feedback: int | None
    """How many feedback messages a goal had."""
    frames: list[int]
    """The frame of the request, and the frame of the reply or the result."""
    began_earlier: bool = False
    """Whether a goal was sent before the first frame. Its `start` is then the time when the capture first shows it."""


class Service(Record):
    """A service or an action, with the sums of its calls or goals."""

    kind: str
    """`service` or `action`."""
    name: str
    """The name, as ROS 2 shows it."""
    type: str | None
    """The type, such as `std_srvs/srv/Trigger`."""
    domain: int | None
    """The domain of its servers and clients."""
    servers: list[str]
    """The nodes that serve it, or participants' labels where the node is not known."""
    clients: list[str]
    """The nodes that have a client for it, or participants' labels where the node is not known."""
    topics: list[str]
    """The DDS topics that it is made of."""
    is_stock: bool
    """Whether every node, or every lifecycle node, has it."""
    status: str
    """`ok` (it answers), `failed` (a finding says why), `no server`, `idle` (no call was made) or `unknown`."""
    calls: int
    """How many calls or goals the capture holds."""
    outcomes: dict[str, int]
    """How many of them had each outcome."""
    median: float | None
    """The median of the seconds from request to reply, or from goal to result."""
    slowest: float | None
    """The longest of those times, in seconds."""
    recent: list[Call]
    """The last five calls or goals."""


class Transform(Record):
    """An edge of the TF tree."""

    parent: str
    """The parent frame."""
    child: str
    """The child frame."""
    topic: str
    """`/tf` or `/tf_static`, with a namespace if a robot has its own."""
    domain: int | None
    """The domain of its publishers."""
    nodes: list[str]
    """The nodes that publish it, or participants' labels where the node is not known."""
    is_static: bool
    """Whether it is published on `tf_static`."""
    count: int
    """How many transforms the capture holds."""
    rate: float | None
    """Transforms a second. None for a static one."""
    first_seen: float
    """The time of the first transform."""
    last_seen: float
    """The time of the last transform."""


class Log(Record):
    """The warnings or errors that one line of a node's source sent to `/rosout`."""

    time: float
    """The time of the first message."""
    last_time: float
    """The time of the last message."""
    level: str
    """`warning`, `error` or `fatal`."""
    node: str
    """The node, or else the logger's name written as a node's."""
    text: str
    """The first 400 characters of the first message, with `…` for whatever may be a secret."""
    count: int
    """How many messages the line sent."""
    participant: str
    """The GUID prefix of the node's participant."""
    frame: int
    """The frame of the first message."""


class NodeEvent(Record):
    """A change of a node's parameter or of its lifecycle state."""

    time: float
    """When the node reported it."""
    kind: str
    """`parameter` or `lifecycle`."""
    node: str
    """The node that changed, or refused to."""
    name: str
    """The parameter or the transition. `rtpslens calls --values` and `rtpslens echo` show values."""
    succeeded: bool
    """False if the node refused the value, or the transition failed."""
    by: str | None
    """The node that asked for it, if that was seen."""
    text: str
    """The event in words."""
    frame: int
    """The frame in which the node reported it."""
