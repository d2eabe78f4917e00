"""Which host, process and domain each participant belongs to."""
