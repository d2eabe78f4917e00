"""Free text from a capture, with `…` in place of all that is not known to be harmless."""

import re
from functools import lru_cache

MASK = "…"

# The grammar of a content filter is in annex B of the DDS specification.
_NAME = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*|\[\d+\])*"
_PARAMETER = r"%\d\d?\b"
#: Vendors differ on a backslash, so a string that has one runs to the end, as does one that is not closed.
_VALUE = r"""(?:['`][^'\\]*')+|"[^"\\]*"|['`"].*|[-+]?\.?\d[\w.]*(?:(?<=e)[-+]\d+)?"""
_OPERAND = rf"{_PARAMETER}|{_VALUE}|{_NAME}"
_COMPARISON = re.compile(
    rf"""(?P<before>(?:[\s(]|NOT\b)*) (?P<left>{_OPERAND})
    (?P<operator>\s*(?:[<>!=]=|<>|[=<>]|\b(?:NOT\s+)?(?:LIKE|MATCH|(?P<range>BETWEEN))\b)\s*) (?P<right>{_OPERAND}|.+)
    (?(range)(?:(?P<and>\s+AND\s+)(?P<limit>{_OPERAND}))?) (?P<after>[\s)]*(?:(?P<next>\b(?:AND|OR)\b)|\Z))?""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


def _shown_operand(operand: str, other: str) -> str:
    """A bare name may be an enumerator. It is a member if the other side is a value, or is the one with capitals."""
    if re.fullmatch(_PARAMETER, operand):
        return operand
    is_name, beside_name = re.fullmatch(_NAME, operand), re.fullmatch(_NAME, other)
    return operand if is_name and (not beside_name or (operand.islower() and not other.islower())) else MASK


def masked_expression(expression: str) -> str:
    """Return the members, the operators and the `%0` of a content filter, as far as it follows the grammar."""
    shown, at = "", 0
    while found := _COMPARISON.match(expression, at):
        left, right = found["left"], found["right"]
        if found["range"]:  # only the left side can be a member
            sides = _shown_operand(left, ""), _shown_operand(right, right)
        else:
            sides = _shown_operand(left, right), _shown_operand(right, left)
        shown += found["before"] + sides[0] + found["operator"] + sides[1]
        if found["limit"]:
            shown += found["and"] + _shown_operand(found["limit"], found["limit"])
        shown, at = shown + (found["after"] or ""), found.end()
        if not found["next"]:
            break
    return shown + MASK if expression[at:].strip() and not shown.endswith(MASK) else shown


#: After one of these words, a line of a log is likely to give the secret itself.
_SECRET_WORD = re.compile(
    r"passw|passphrase|passcode|pwd|secret|token|credential|authoriz|bearer|cookie|signature|psk|密码|パスワード"
    r"|(?:api|access|private|licen[cs]e|ssh).?key"
    # These are common in harmless lines too, where a plain word follows them.
    r"|(?:\b|_|(?-i:(?<=[a-z])(?=[A-Z])))(?:key|pass|pw|pin|auth|login|session|otp|basic)\b(?! (?!is\b)(?-i:[a-z]+)\b)",
    re.IGNORECASE,
)
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z]+")
#: A part of a name, such as `base`, `FollowPath`, `ttyUSB0` or `0x1f`, or a number with its unit.
_NAME_PART = re.compile(
    r"(?:[a-z]{1,20}|[A-Z]{1,20}|[A-Z]{0,5}(?:[a-z]{2,15}[A-Z]{1,5}){0,4}[a-z]{0,15})(?:\d{1,3}[a-zD]?)?"
    r"|\d{0,10}(?:e|[a-zA-Z]{1,3})?|0x[\da-fA-F]{1,8}|[^\0-\x7f]+"
)
_SEPARATORS = re.compile(r"""[-+/._,;%<>()\[\]'"`!?*]|::|:(?=\d{1,5}(?!\d)|\W*\Z)""")
_NUMBER = re.compile(r"[-+(\[]*\d{1,10}(?:\.\d{1,10})?(?:e[-+]?\d+)?[a-z%]{0,3}\W*")
_URL = re.compile(rf"(\W*[a-zA-Z][\w+]*://(?:{MASK}@)?(?:[\w.-]+(?::\d{{1,5}})?(?![\w:]))?)(.*)")


def _shown_word(word: str) -> str:
    if url := _URL.fullmatch(word):  # a path or a query can be a key
        return word if re.fullmatch(r"\W*", url[2]) else url[1] + ("/" if url[2].startswith("/") else "") + MASK
    name, equals, value = word.partition("=")
    is_option = re.match(r"-[A-Za-z]..", name)  # as in `-pSECRET`
    if is_option or not all(map(_NAME_PART.fullmatch, _SEPARATORS.split(name))):
        return MASK
    return word if not value or _NUMBER.fullmatch(value) else name + equals + MASK


@lru_cache(256)
def masked_log(text: str, limit: int) -> str:
    """Return the words, names and numbers among the first `limit` characters of a logged message."""
    if len(text) > limit:  # half a word can look more harmless than the whole
        text = f"{text[:limit].rpartition(' ')[0]} {MASK}"
    text = re.sub(r"://.*@", f"://{MASK}@", text, flags=re.DOTALL)
    text = re.sub(r"(?:\{|-----BEGIN|<\w+>).*", MASK, text, flags=re.DOTALL)  # data, and no sentence
    if secret := _SECRET_WORD.search(text):
        start, rest = text[: secret.start()], text[secret.end() :]
        before = re.sub(r"\S+(?=\s)", lambda word: word[0] if _PLAIN_WORD.fullmatch(word[0]) else MASK, start)
        ending = re.match(r"[a-z]{0,5}\b|", rest)
        assert ending
        text = before + secret[0] + ending[0] + (f" {MASK}" if rest[ending.end() :].strip() else "")
    text = re.sub(r"\S+", lambda word: _shown_word(word[0]), text)
    return re.sub(rf"{MASK}(?:\s*{MASK})+", MASK, text)
