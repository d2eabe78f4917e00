"""Whether writers and readers match, by their QoS and their types."""
