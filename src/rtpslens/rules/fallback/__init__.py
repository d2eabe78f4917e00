"""Rules that say what the other rules leave unsaid. Their `check` is also given the findings so far."""

RULES = ("path-broken", "rule-failed")
