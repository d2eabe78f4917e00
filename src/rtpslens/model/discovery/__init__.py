"""Follows discovery, and takes snapshots of who is on the network and who has heard whom."""
