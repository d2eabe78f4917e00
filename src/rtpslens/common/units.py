"""Durations and sizes as text."""


def duration(nanoseconds: float) -> str:
    seconds = nanoseconds / 1e9
    return f"{seconds * 1000:.0f} ms" if abs(seconds) < 1 else f"{seconds:,.1f} s".replace(".0 ", " ")


def size(count: float) -> str:
    unit = next((power for power in (3, 2, 1) if count >= 1000**power), 0)
    return f"{count / 1000**unit:.3g} {' kMG'[unit].strip()}B"
