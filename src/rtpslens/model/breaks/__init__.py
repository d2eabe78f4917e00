"""Finds where discovery or delivery stops, without asking why. `paths` finds the breaks of single paths."""
