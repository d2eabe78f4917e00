"""The grammar of IDL's data types. Interfaces and the like are passed over."""

from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from .preprocessor import Preprocessed

_GRAMMAR = r"""
start: _definition*
_definition: module | definition | keylist | ignored | ";"
module: annotations "module" NAME "{" _definition* "}"
definition: annotations (struct | union | enum | bitmask | bitset | typedef | const) annotations ";"
keylist: "#keylist" NAME+ ";"
ignored: annotations IGNORED _junk* ";"
_junk: TEXT | "{" (_junk | ";")* "}"

struct: "struct" NAME [":" NAME] [members]
members: "{" member* "}"
member: annotations _type declarators annotations ";"
union: "union" NAME ["switch" "(" annotations _type ")" cases]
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
typedef: "typedef" (_type | struct | union | enum) declarators
const: "const" _type NAME "=" expression

declarators: declarator ("," declarator)*
declarator: NAME ("[" expression "]")*
_type: named | primitive | string | sequence | map
named: NAME
!primitive: "unsigned"? ("short" | "long" "long"?) | "long" "double"
string: (NARROW | WIDE) ["<" sum ">"]
sequence: "sequence" "<" annotations _type ["," sum] ">"
map: "map" "<" annotations _type "," annotations _type ["," sum] ">"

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

IGNORED.2: /(@annotation|interface|abstract|local|custom|exception|valuetype|eventtype|native|import|typeprefix)(?=\s)/
NAME: /(::)?[A-Za-z_][A-Za-z0-9_]*(::[A-Za-z_][A-Za-z0-9_]*)*/
ANNOTATION: /@[A-Za-z_:][A-Za-z0-9_:]*/
NUMBER: /0[xX][0-9a-fA-F]+[uUlL]*|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?[dDfFuUlL]*/
CHARACTER.2: /L?'([^'\\\n]|\\.[0-9a-fA-F]*)'/
STRING.2: /L?"([^"\\\n]|\\.)*"/
TEXT: /[^{};\s]+/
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
    return Lark(_GRAMMAR, parser="lalr", maybe_placeholders=True)


def parse(source: Preprocessed) -> Tree[Token]:
    try:
        return _parser().parse("\n".join(source.lines))
    except (UnexpectedCharacters, UnexpectedToken) as error:
        place = source.places[max(error.line, 1) - 1]
        found = error.char if isinstance(error, UnexpectedCharacters) else str(error.token)
        if not found:
            raise place.error("the file ends in the middle of a definition") from None
        if found[0] in "\u201c\u201d\u2018\u2019":
            raise place.error(f"{found[0]} is a curly quote, where IDL needs a straight one") from None
        hint = "; is a ; missing before it?" if "SEMICOLON" in getattr(error, "expected", ()) else ""
        raise place.error(f"{found[:40]!r} is not expected here{hint}") from None
