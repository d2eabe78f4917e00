"""What every package may use: wording, units, safe terminal output and atomic files."""
