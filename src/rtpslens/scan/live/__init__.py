"""Turns sniffed frames into pcapng, without the payloads that are not RTPS."""
