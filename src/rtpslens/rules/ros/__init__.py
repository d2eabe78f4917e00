"""Rules on ROS 2 nodes, services, actions and transforms."""

#: In the order of what to fix first, so that a cause precedes its symptoms.
RULES = (
    "duplicate-node-name",
    "topic-name-mismatch",
    "lifecycle-failed",
    "service-reply-race",
    "service-unanswered",
    "service-no-server",
    "action-aborted",
    "tf-conflict",
    "latched-sample-missed",
    "stale-stamps",
)
