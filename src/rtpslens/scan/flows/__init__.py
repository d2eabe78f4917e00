"""Running totals for each participant, writer, destination and reader. A report is built from these."""
