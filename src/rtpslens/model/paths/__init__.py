"""The way from each writer to each reader, stage by stage, and the statuses that follow from it."""
