"""Buffers, a hash table and sets of ranges, which make no Python object for an element."""
