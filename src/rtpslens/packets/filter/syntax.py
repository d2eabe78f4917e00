"""The grammar of Wireshark's display filters."""

import re
from functools import cache
from importlib.util import cache_from_source

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from ...errors import InputError

_GRAMMAR = r"""
?either: parity (_OR parity)*
?parity: both (_XOR both)*
?both: negation (_AND negation)*
?negation: relation | _NOT negation -> negated
?relation: sum | [quantifier] sum comparison sum -> compare
    | [quantifier] sum membership "{" member ("," member)* "}" -> within
quantifier: QUANTIFIER
comparison: COMPARISON
!membership: _NOT? "in"
member: atom (".." atom)?
?sum: product | sum PLUS product -> arithmetic
?product: atom | product TIMES atom -> arithmetic
?atom: WORD | STRING | "(" either ")" | atom SLICE -> slice | WORD LAYER -> layer
    | WORD "(" sum ("," sum)* ")" -> call

// One terminal for all the spellings of a thing keeps the parser small, and so quick to build.
_OR.2: /\|\||or@/
_XOR.2: /\^\^|xor@/
_AND.2: /&&|and@/
COMPARISON.3: /===|!==|==|!=|~=|>=|<=|[<>~]|(?:(?:any_|all_)?(?:eq|ne)|[gl][te]|contains|matches)@/
_NOT.2: /!|not@/
QUANTIFIER.2: /(?:any|all)@/
PLUS.1: /[+&]|-(?![\d.])|bitwise_and@/
TIMES: /[*\/%]/
WORD: /(?:ros\.msg|dds\.data|dds\.key)(?:\.\w+|\[-?\d+\])+|(?:-(?=[\d.])|[\w:]|\.(?=\d))(?:[\w:\/-]|\.(?!\.))*/
STRING.1: /r?"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/s
LAYER: /#(?:\d+|\[[^\]]*\])/
SLICE: /\[[^\]]*\]/
%ignore /\s+/
""".replace("@", r"(?![\w.:\/-])")  # the end of a word
_ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


class FilterError(InputError):
    """`start` and `end` mark the fault in the filter's text."""

    def __init__(self, message: str, start: int, end: int) -> None:
        super().__init__(message)
        self.start, self.end = start, max(end, start + 1)

    @classmethod
    def at(cls, node: "Tree[Token] | Token", message: str) -> "FilterError":
        tokens = [node] if isinstance(node, Token) else list(node.scan_values(lambda value: isinstance(value, Token)))
        return cls(message, tokens[0].start_pos or 0, tokens[-1].end_pos or 0)


@cache
def _parser() -> Lark:
    """Lark keeps the parser beside this module's bytecode, if it can write there."""
    return Lark(_GRAMMAR, start="either", parser="lalr", lexer="basic", cache=f"{cache_from_source(__file__)}.lark")


def parse(text: str) -> "Tree[Token] | Token":
    try:
        return _parser().parse(text)
    except UnexpectedCharacters as error:
        hints = {'"': "this quote is not closed", "'": "this quote is not closed", "=": "write == to compare"}
        at = error.pos_in_stream or 0
        raise FilterError(hints.get(error.char, f'"{error.char}" was unexpected here'), at, at + 1) from None
    except UnexpectedToken as error:
        if error.token.type == "$END":
            raise FilterError("the filter ends too soon", len(text), len(text)) from None
        raise FilterError.at(error.token, f'"{error.token}" was unexpected here') from None


def unquoted(token: str) -> bytes:
    """Return a quoted string's bytes. An escape that C does not have is kept, so that a pattern's `\\d` works."""
    if token.startswith("r"):
        return token[2:-1].replace('\\"', '"').encode(errors="surrogateescape")

    def unescaped(match: re.Match[bytes]) -> bytes:
        code = match[1].decode("latin-1")
        if len(code) > 1 and code[0] == "x":
            return bytes([int(code[1:], 16)])
        if code[0] in "01234567":
            return bytes([int(code, 8) & 0xFF])
        return match[1] if code in "\\\"'" else _ESCAPES.get(code, f"\\{code}").encode("latin-1")

    return re.sub(rb"(?s)\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", unescaped, token[1:-1].encode(errors="surrogateescape"))


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
