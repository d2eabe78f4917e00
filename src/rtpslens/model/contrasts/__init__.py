"""Causes in the network, found by contrast between the traffic that gets through and the traffic that does not."""
