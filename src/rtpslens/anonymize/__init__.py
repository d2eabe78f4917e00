"""Makes a copy of a capture that has the same fault and none of the secrets."""
