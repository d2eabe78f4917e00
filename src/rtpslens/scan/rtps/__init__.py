"""RTPS messages and the fixed fields of their submessages."""
