"""The grammar of IDL's data types. Each declaration is parsed alone, so a fault in one does not stop the others."""

from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from .statements import Statement

_GRAMMAR = r"""
definition: annotations (struct | union | enum | bitmask | bitset | typedef | const) annotations ";"

struct: "struct" NAME [":" NAME] [members]
members: "{" member* "}"
member: annotations _type_or_declaration declarators annotations ";"
union: "union" NAME [switch]
switch: "switch" "(" annotations _type_or_declaration ")" cases
cases: "{" case* "}"
case: annotations labels member
labels: (("case" expression | default) ":")+
default: "default"
enum: "enum" NAME "{" literals "}"
bitmask: "bitmask" NAME "{" literals "}"
literals: literal ("," literal)* ","?
literal: annotations NAME ["=" expression]
bitset: "bitset" NAME [":" NAME] "{" bitfield* "}"
bitfield: annotations "bitfield" "<" sum ["," _type] ">" [NAME ("," NAME)*] ";"
typedef: "typedef" annotations _type_or_declaration declarators
const: "const" _type NAME "=" expression

declarators: declarator ("," declarator)*
declarator: NAME (_ARRAY_ANNOTATIONS? "[" expression "]")*
_type_or_declaration: _type | struct | union | enum
_type: named | primitive | string | sequence | map | fixed
named: NAME
!primitive: "unsigned"? ("short" | "long" "long"?) | "long" "double"
string: (NARROW | WIDE) ["<" sum ">"]
sequence: _SEQUENCE "<" annotations _type ["," sum] ">"
map: _MAP "<" annotations _type "," annotations _type ["," sum] ">"
fixed: _FIXED "<" sum "," sum ">"

annotations: annotation*
annotation: ANNOTATION ["(" [argument ("," argument)*] ")"]
?argument: expression | NAME "=" expression -> keyword_argument

?expression: xor | expression PIPE xor -> binary
?xor: and | xor CARET and -> binary
?and: shift | and AMPERSAND shift -> binary
?shift: sum | shift "<<" sum -> shift_left | shift ">" ">" sum -> shift_right
?sum: product | sum (PLUS | MINUS) product -> binary
?product: unary | product (STAR | SLASH | PERCENT) unary -> binary
?unary: atom | (PLUS | MINUS | TILDE) unary -> prefixed
?atom: NUMBER -> number | CHARACTER -> character | STRING+ -> text | NAME -> constant | "(" expression ")"

_SEQUENCE.2: /sequence(?=\s*<)/i
_MAP.2: /map(?=\s*<)/
_FIXED.2: /fixed(?=\s*<)/
_ARRAY_ANNOTATIONS.2: /(@[\w:]+\s*(\([^()]*\)\s*)?)+(?=\[)/
NAME: /(::\s*)?[A-Za-z_][A-Za-z0-9_]*((::\s*|\s+::\s+)[A-Za-z_][A-Za-z0-9_]*)*/
ANNOTATION: /@[A-Za-z_:][A-Za-z0-9_:]*/
NUMBER: /0[xX][0-9a-fA-F]+[uUlL]*|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?[dDfFuUlL]*/
CHARACTER.2: /L?'([^'\\\n]|\\.[0-9a-fA-F]*)'/
STRING.2: /L?"([^"\\\n]|\\.)*"/
NARROW: "string"
WIDE: "wstring"
PIPE: "|"
CARET: "^"
AMPERSAND: "&"
PLUS: "+"
MINUS: "-"
STAR: "*"
SLASH: "/"
PERCENT: "%"
TILDE: "~"
%ignore /\s+/
"""


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start=["definition", "annotations"], maybe_placeholders=True)


def parse(statement: Statement, text: str, rule: str) -> Tree[Token]:
    """Parse the statement's text, or the start of it, as a `definition` or as `annotations`."""
    try:
        return _parser().parse(text, rule)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        place = statement.place(error.line)
        found = error.char if isinstance(error, UnexpectedCharacters) else str(error.token)
        if not found:
            raise place.error("the file ends in the middle of a definition") from None
        if found[0] in "\u201c\u201d\u2018\u2019":
            raise place.error(f"{found[0]} is a curly quote, where IDL needs a straight one") from None
        hint = "; is a ; missing before it?" if "SEMICOLON" in getattr(error, "expected", ()) else ""
        raise place.error(f"{found[:40]!r} is not expected here{hint}") from None
