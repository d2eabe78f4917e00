"""The CI gate: a capture against the rules, the team's expectations and a baseline."""
