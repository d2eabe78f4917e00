"""Rates, gaps, delays and clocks."""
