"""Rules read the model. The scanner's counters, which the model holds, are not theirs to read."""

import ast
from pathlib import Path

from rtpslens import rules

#: The model's attributes that lead to a record of the scanner's.
COUNTERS = {
    *("by_stats", "destinations", "destinations_of", "flow_tracker", "meter", "named", "proxies", "proxy"),
    *("source_addresses", "stats", "writer_state", "writer_states"),
}


def test_no_rule_reads_a_counter():
    read = {
        (path.name, node.attr)
        for path in Path(rules.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and node.attr in COUNTERS
    }
    assert read == set()
