"""The report's records of ROS 2: nodes, services, actions, transforms, logs and changes of state.

Names are ROS 2's. A node that the capture does not name is None. Times are seconds since the capture began.
"""

from msgspec import Struct as Record


class Node(Record):
    name: str
    participant: str
    """Its participant's GUID prefix."""
    life: int
    """Its participant's."""
    domain: int | None
    publishes: list[str]
    subscribes: list[str]
    serves: list[str]
    calls: list[str]
    """The services that it has a client for."""
    action_servers: list[str]
    action_clients: list[str]
    is_complete: bool
    """False if only its stock services name it, and so the lists lack what other nodes of its process might own."""
    is_tool: bool
    """ROS 2 hides it, as it does the nodes of the `ros2` command."""
    first_seen: float
    ended: float | None
    """When it was destroyed, or its participant ended."""


class Call(Record):
    """A call of a service, or a goal of an action."""

    kind: str
    """`service` or `action`."""
    name: str
    client: str | None
    server: str | None
    start: float
    duration: float | None
    outcome: str
    """A call's is `answered`, `unanswered` or `pending`. A goal's is `succeeded`, `aborted`, `canceled`, `rejected` or
    `pending`."""
    goal_id: str | None
    feedback: int | None
    """How many feedback messages the goal had."""
    frames: list[int]
    """Of the request, and of the reply or the result."""


class Service(Record):
    """A service or an action, with the sums of its calls or goals."""

    kind: str
    """`service` or `action`."""
    name: str
    type: str | None
    domain: int | None
    servers: list[str]
    """Nodes, or participants' labels where the node is not known."""
    clients: list[str]
    topics: list[str]
    """The DDS topics that it is made of."""
    is_stock: bool
    """Every node, or every lifecycle node, has it."""
    status: str
    """`ok` (all calls were answered), `failed`, `no server`, `idle` (no call was made) or `unknown`."""
    calls: int
    outcomes: dict[str, int]
    median: float | None
    """Seconds from request to reply, or from goal to result."""
    slowest: float | None
    recent: list[Call]
    """The last few."""


class Transform(Record):
    """An edge of the TF tree."""

    parent: str
    child: str
    topic: str
    domain: int | None
    nodes: list[str]
    """Those that publish it, or participants' labels where the node is not known."""
    is_static: bool
    count: int
    rate: float | None
    first_seen: float
    last_seen: float


class Log(Record):
    """The warnings or errors that one line of a node's source sent to `/rosout`."""

    time: float
    """Of the first."""
    last_time: float
    level: str
    """`warning`, `error` or `fatal`."""
    node: str
    text: str
    """Of the first."""
    count: int
    participant: str
    frame: int


class NodeEvent(Record):
    """A change of a node's parameter or of its lifecycle state."""

    time: float
    kind: str
    """`parameter` or `lifecycle`."""
    node: str
    name: str
    """Of the parameter or of the transition. `rtpslens calls --values` and `rtpslens echo` show values."""
    succeeded: bool
    by: str | None
    """The node that asked for it, if that was seen."""
    text: str
    frame: int
