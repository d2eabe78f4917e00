"""Participants and endpoints, and the small types that the rest of the model shares."""
