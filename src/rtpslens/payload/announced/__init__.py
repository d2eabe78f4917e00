"""Types as participants describe them on the wire.

The descriptions are CDR themselves. Their layouts are written in the type model, and the one decoder reads them.
"""
