"""Wireshark's display filters."""
