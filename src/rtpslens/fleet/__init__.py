"""Many captures, each a case of its own: finding them, spreading the work, and summing it up."""
