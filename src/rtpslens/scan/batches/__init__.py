"""Tables of where each header and submessage is in a batch of frames. `packets` is built on these."""
