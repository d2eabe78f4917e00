"""The Python API's lazy iterators over the samples, the calls and the packets of captures."""
