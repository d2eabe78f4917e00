"""Rules on what the capture itself cannot show."""

RULES = ("capture-loss",)
