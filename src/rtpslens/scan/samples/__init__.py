"""Complete samples: put together from DATA and DATA_FRAG, and handed once to whoever asked for their writer."""
