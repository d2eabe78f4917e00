"""Rules on ROS 2 nodes, services, actions and transforms."""

RULES = (
    "action-aborted",
    "call-abandoned",
    "clock-conflict",
    "duplicate-node-name",
    "duplicate-server",
    "latched-history-short",
    "latched-sample-missed",
    "lifecycle-failed",
    "lifecycle-inactive",
    "no-clock",
    "node-exited",
    "ros-name-mangling",
    "service-name-mismatch",
    "service-no-server",
    "service-reply-race",
    "service-rmw-mismatch",
    "service-unanswered",
    "stale-stamps",
    "tf-conflict",
    "topic-name-mismatch",
)
