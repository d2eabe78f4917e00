"""The inspector that `rtpslens view` opens.

A `Recording` reads the traffic into an archive on disk, and a `Selection` says which of its frames a filter lets
through. Both work in threads, a batch at a time, and share a lock with the screen, which decodes only what it shows.
Captured text reaches the screen only through `printable`, as Rich text or segments, so it is never read as markup.
"""
