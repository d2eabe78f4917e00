"""Draws real DDS systems from seeds, breaks some of them, and scores rtpslens on them. See docs/generator.md."""
