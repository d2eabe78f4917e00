"""The report: its records, how they are filled in, and the forms in which they are shown."""
