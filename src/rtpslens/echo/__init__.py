"""What `echo` and `types` print: each sample once, the instances of keyed topics, and their types as IDL."""
