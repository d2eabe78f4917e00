"""Rules that say what the other rules leave unsaid."""

RULES = ("path-broken", "rule-failed")
