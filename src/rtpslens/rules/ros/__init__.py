"""Rules on ROS 2 nodes, services, actions and transforms."""

RULES = (
    "action-aborted",
    "call-abandoned",
    "duplicate-node-name",
    "latched-sample-missed",
    "lifecycle-failed",
    "node-exited",
    "service-name-mismatch",
    "service-no-server",
    "service-reply-race",
    "service-rmw-mismatch",
    "service-unanswered",
    "stale-stamps",
    "tf-conflict",
    "topic-name-mismatch",
)
