"""`rtpslens watch`: runs for days, and turns what the engine finds into an event for each occurrence.

Everything is driven by the capture's own clock, so a file gives the events that the same traffic gave live.
"""
