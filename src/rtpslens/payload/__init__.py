"""The types of user data, and the decoding of samples."""
