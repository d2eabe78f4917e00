"""Filters and logged messages show their harmless parts, and nothing else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtpslens.wire.masking import masked_expression, masked_log


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("pin = %0 AND user LIKE 'ali%'", "pin = %0 AND user LIKE …"),
        ("pose.x2[3] BETWEEN -1.5e3 AND 0x1F or color<>RED", "pose.x2[3] BETWEEN … AND … or color<>…"),
        (
            "NOT (a >= 1e-3 OR (5 < b)) and c not between %0 and %1",
            "NOT (a >= … OR (… < b)) and c not between %0 and %1",
        ),
        ("name = `cut off", "name = …"),
        ("""data = '{"token":"Secret"}' OR data = %0""", "data = … OR data = %0"),
        ("a = 'O''Brien' AND b MATCH 'x,*'", "a = … AND b MATCH …"),
        ("a = 'it\\' OR secret = 1'", "a = …"),
        ("a = 'it's secret = 1'", "a = …"),
        ("a BETWEEN low AND high", "a BETWEEN … AND …"),
        ("Secret = level", "… = level"),
        ("secret = level", "… = …"),
        ("a = &hex(12 ab)", "a = …"),
        ("a = 1 AND b IN (secret, other)", "a = … AND…"),
        ("secret", "…"),
        ("", ""),
    ],
)
def test_a_filter_is_shown_without_its_values(expression, shown):
    assert masked_expression(expression) == shown


@given(st.lists(st.sampled_from(["zq", " AND ", " OR ", "=", '"', "`", "''", "\\'", "\\", " ", ")", "\n", "%0"])))
def test_nothing_of_a_quoted_value_is_shown(pieces):
    assert "zq" not in masked_expression(f"a = '{''.join(pieces)}' OR b = 'zq'")


@pytest.mark.parametrize(
    "text",
    [
        'Timed out waiting for transform from base_link to map to become available, tf error: Invalid frame ID "map"',
        "Lookup would require extrapolation at time 1700000000.123456, but only time 1700000001.5 is in the buffer",
        "New publisher on topic '/robot1/scan', offering incompatible QoS. Last policy: RELIABILITY_QOS_POLICY",
        "[follow_path] [ActionServer] Aborting handle. GridBased: failed to create plan with tolerance 0.50.",
        "Couldn't open /dev/ttyUSB0 (errno=2, 0x1f) at serial.cpp:120: std::runtime_error",
        "Control loop missed its desired rate of 20.0000Hz; x=-1.5, 95% of 10.0.0.2:7400",
        "Failed to pass the door, and dropped a key frame",
        "Invalid password",
        "电机 过热",
    ],
)
def test_an_ordinary_message_is_whole(text):
    assert masked_log(text, 400) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("cannot reach rtsp://admin:zq@cam/1 again", "cannot reach rtsp://…@cam/… again"),
        ("cannot reach rtsp://admin:z q/z@q@cam:554", "cannot reach rtsp://…@cam:554"),
        ("POST 'https://hooks.example.com/services/zq?id=zq' failed", "POST 'https://hooks.example.com/… failed"),
        ("ftp://admin:zq", "ftp://…"),
        ("ssh admin:zq@robot failed", "ssh … failed"),
        ("sent admin:zq", "sent …"),
        ("Wrong password for admin: zq", "Wrong password …"),
        ("'zq' is not a valid passphrase", "… is not a valid passphrase"),
        ("Authorization: Basic zq", "Authorization …"),
        ("the PIN is 1234", "the PIN …"),
        ("apiKey zq", "apiKey …"),
        ("open Server=db;Uid=sa;Pwd=zq", "open Server=…"),
        ("retry with user=zq n=3", "retry with user=… n=3"),
        ('bad reply {"a": "zq"}', "bad reply …"),
        ("mysql -pzqzq failed", "mysql … failed"),
        ("refused ghp_16C7e42F292c6912E7710c838347Ae178B4a twice", "refused … twice"),
        ("refused eyJhbGciOiJIUzI1NiJ9.e30.ZRrHA1JJJW8opsbC", "refused …"),
        ("card 4111111111111111", "card …"),
    ],
)
def test_what_may_be_a_secret_is_masked(text, shown):
    assert masked_log(text, 400) == shown


def test_a_word_that_the_limit_cuts_is_left_out():
    assert masked_log("cannot reach rtsp://admin:1234@cam", 30) == "cannot reach …"
