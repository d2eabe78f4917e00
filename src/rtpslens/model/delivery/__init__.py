"""What each writer sent towards each reader, and what was acknowledged, repaired or lost."""
