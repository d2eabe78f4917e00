"""Rules on what the capture itself cannot show."""

#: In the order of what to fix first, so that a cause precedes its symptoms.
RULES = ("capture-loss",)
