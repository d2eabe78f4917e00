"""Decoded values as text."""

from rtpslens.payload.text import inline, outline
from rtpslens.payload.types import FLOAT32, INT32, Map, Member, Sequence, String, Struct

POINT = Struct("Point", [Member("x", INT32), Member("100%s", FLOAT32), Member("z", INT32, optional=True)])
TRACK = Struct("Track", [Member("points", Sequence(POINT)), Member("named", Map(String(), POINT))])
HERE = {"x": 1, "100%s": 0.10000000149011612, "z": None}
HERE_TEXT = "{x: 1, 100%s: 0.1, z: null}"


def test_a_member_that_fits_stays_on_one_line():
    assert outline({"points": [HERE], "named": {}}, TRACK) == f"\n  points: [{HERE_TEXT}]\n  named: {{}}"


def test_only_what_does_not_fit_is_spread_over_lines():
    long_name = "n" * 90
    lines = outline({"points": [HERE] * 17, "named": {"a\n": HERE, long_name: HERE}}, TRACK).split("\n")
    assert lines == [
        "",
        "  points:",
        *(f"    [{index}]: {HERE_TEXT}" for index in range(16)),
        "    … (17 in all)",
        "  named:",
        f'    "a\\n": {HERE_TEXT}',
        f'    "{long_name}":',
        *("      x: 1", "      100%s: 0.1", "      z: null"),
    ]


def test_inline_never_spreads_a_value():
    assert inline([HERE] * 17, Sequence(POINT)) == f"[{f'{HERE_TEXT}, ' * 16}… (17 in all)]"
