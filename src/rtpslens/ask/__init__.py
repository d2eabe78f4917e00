"""`--ask`: joins each domain that is heard, briefly, so that a running system describes itself again.

This package is the only part of rtpslens that sends.
"""
