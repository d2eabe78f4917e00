"""The inspector that `rtpslens view` opens.

A `Recording` reads the traffic and keeps it in a `FrameStore`: an index of a plain file, or an archive on temporary
disk. A `FrameSelection` says which frames a filter lets through. Both work in threads, a chunk at a time, and share a
lock with the screen, which decodes only what it shows.
Captured text reaches the screen only through `printable`, as Rich text or segments, so it is never read as markup.
"""
