"""Prints docs/rules.md from the rules' own pages."""

from rtpslens import rules

STAGES = {
    "capture": "The capture",
    "network": "The path between hosts",
    "discovery": "Discovery",
    "match": "Matching",
    "delivery": "Delivery",
    "timing": "Time and QoS at work",
    "ros": "ROS 2",
    "context": "Hosts, clocks and context",
    "fallback": "When no rule knows why",
}


def page() -> str:
    parts = ["# Rules", "`rtpslens rules RULE` shows the same pages. `make docs` writes this one from the code."]
    for stage, names in rules.STAGES.items():
        parts += [f"## {STAGES[stage]}", *(f"### {name}\n\n{rules.page(name)}" for name in names)]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(page())
