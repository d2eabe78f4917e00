"""Evaluates a display filter over a batch, with Wireshark's rules for fields that occur several times or not at all."""

import operator
import re
import time
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from lark import Token, Tree

from ..batch import Array, Batch, mapped
from ..fields import field_types
from ..fields.members_arithmetic import number
from ..fields.registry import Field
from .operands import Node, Operand, as_bytes, as_member, constant, is_constant, operand, pairs, subnet
from .syntax import FilterError, parse, unquoted

_Compare = Callable[[Any, Any], Any]
#: Each comparison, and whether it must hold for all occurrences.
_COMPARISONS: dict[str, tuple[_Compare, bool]] = {
    spelling: (compare, for_all)
    for spellings, compare, for_all in (
        ("== eq any_eq", operator.eq, False),
        ("!= ne all_ne", operator.ne, True),
        ("=== all_eq", operator.eq, True),
        ("!== ~= any_ne", operator.ne, False),
        ("> gt", operator.gt, False),
        ("< lt", operator.lt, False),
        (">= ge", operator.ge, False),
        ("<= le", operator.le, False),
        ("contains", operator.contains, False),
        ("matches ~", re.search, False),
    )
    for spelling in spellings.split()
}
#: Deeper than this, evaluating it would exhaust Python's stack.
_MAX_DEPTH = 100
#: The processor time that a pattern may take over one batch. An ordinary one needs a hundredth of it.
PATTERN_SECONDS = 2.0
#: For each occurrence in a batch: its frame, and whether it passes.
_Verdicts = Callable[[Batch], tuple[Array, Array]]


class _Test(NamedTuple):
    mask: Callable[[Batch], Array]
    fields: tuple[Field, ...]

    @property
    def costly(self) -> bool:
        return any(field.costly for field in self.fields)


def _scalar(compare: _Compare, field_type: field_types.FieldType) -> _Compare:
    """Return the comparison of two values that are not numbers."""
    if field_type.family == "any":
        return lambda a, b: _loosely(compare, a, b)
    if field_type.family == "bytes" and compare is not operator.contains:  # the shorter is the lesser
        return lambda a, b: compare((len(a), a), (len(b), b))
    return compare


def _loosely(compare: _Compare, value: Any, text: Any) -> bool:
    """Compare a member, whose type can be different in each sample."""
    try:
        if isinstance(text, str) and isinstance(value, bytes):
            text = field_types.BYTES.parse(text)
        elif isinstance(text, str) and isinstance(value, (int, float)):
            text = number(text)
        return bool(compare(value, text))
    except (ValueError, TypeError):
        return False


def _against(subject: Operand, compare: _Compare, node: Node, flipped: bool = False) -> _Verdicts:
    subject, value = subnet(node, subject) or (subject, constant(node, subject))
    scalar = _scalar(compare, subject.type)
    unchecked = [field for field in subject.fields if field.type is field_types.ANY and subject.column == field.column]

    def verdicts(batch: Batch) -> tuple[Array, Array]:
        if unchecked and isinstance(value, str) and not batch.context.growing:  # the capture's types are known now
            from ..fields.members import check_constant

            check_constant(unchecked.pop().name, value, compare in (operator.eq, operator.ne), batch.context)
        frame, _, _, values = subject.column(batch)
        if subject.type.is_numeric:
            return frame, compare(value, values) if flipped else compare(values, value)
        return frame, mapped(lambda found: scalar(value, found) if flipped else scalar(found, value), values, bool)

    return verdicts


def _between(a: Operand, compare: _Compare, b: Operand) -> _Verdicts:
    def verdicts(batch: Batch) -> tuple[Array, Array]:
        column, others = pairs(a.column(batch), b.column(batch))
        if a.type.is_numeric:
            return column.frame, compare(column.values, others)
        return column.frame, np.fromiter(map(_scalar(compare, a.type), column.values, others), bool, len(others))

    return verdicts


def _matching(subject: Operand, node: Node) -> _Verdicts:
    if not isinstance(node, Token) or node.type != "STRING":
        raise FilterError.at(node, "a pattern is written in double quotes")
    # Unlike `re`, it can give up on a pattern, and lets other threads run meanwhile.
    import regex  # type: ignore[import-untyped]

    source = unquoted(node)
    is_bytes = subject.type.family == "bytes"
    try:
        pattern: Any = regex.compile(source if is_bytes else source.decode(errors="replace"), regex.IGNORECASE)
    except (regex.error, OverflowError, RecursionError) as error:
        raise FilterError.at(node, f"this is no regular expression: {error}") from None

    def verdicts(batch: Batch) -> tuple[Array, Array]:
        frame, _, _, values = subject.column(batch)
        deadline = time.thread_time() + PATTERN_SECONDS

        def matches(value: Any) -> bool:
            if (left := deadline - time.thread_time()) <= 0:
                raise TimeoutError
            return bool(pattern.search(value if is_bytes else str(value), timeout=left, concurrent=True))

        try:
            return frame, mapped(matches, values, bool)
        except TimeoutError:
            why = "repeats within repeats, as in (a+)+, can take for ever"
            raise FilterError.at(node, f"the pattern {node} was stopped after {PATTERN_SECONDS:g} s; {why}") from None

    return verdicts


def _quantified(verdicts: _Verdicts, for_all: bool, quantifier: Any, fields: tuple[Field, ...]) -> _Test:
    for_all = quantifier.children[0] == "all" if quantifier else for_all

    def mask(batch: Batch) -> Array:
        frame, passed = verdicts(batch)
        return batch.mask(frame) & ~batch.mask(frame[~passed]) if for_all else batch.mask(frame[passed])

    return _Test(mask, fields)


def _compare(quantifier: Any, left: Node, comparison: "Tree[Token]", right: Node) -> _Test:
    sign = str(comparison.children[0])
    compare, for_all = _COMPARISONS[sign]
    flipped = is_constant(left) and not is_constant(right) and compare is not re.search
    if flipped and isinstance(left, Token) and re.fullmatch(r"[a-z]\w*(\.\w+)+", left):
        operand(left)  # a misspelt field, most likely
    subject = operand(right if flipped else left)
    if compare in (operator.contains, re.search) and subject.type.family not in ("text", "bytes", "any"):
        raise FilterError.at(comparison, f"{sign} works on text and bytes, not on a field of type {subject.type.name}")
    if compare is operator.contains and subject.type is field_types.MAC:
        subject = subject._replace(type=field_types.BYTES)
    if compare is re.search:
        return _quantified(_matching(subject, right), for_all, quantifier, subject.fields)
    if flipped or is_constant(right):
        verdicts = _against(subject, compare, left if flipped else right, flipped)
        return _quantified(verdicts, for_all, quantifier, subject.fields)
    other = operand(right)
    if field_types.ANY in (subject.type, other.type):
        subject, other = as_member(subject), as_member(other)
    if other.type.family != subject.type.family:
        raise FilterError.at(right, f"a field of type {subject.type.name} cannot be compared with {other.type.name}")
    return _quantified(_between(subject, compare, other), for_all, quantifier, subject.fields + other.fields)


def _within(quantifier: Any, left: Node, membership: "Tree[Token]", *members: "Tree[Token]") -> _Test:
    subject = operand(left)
    cases = [
        [_against(subject, *bound) for bound in zip((operator.ge, operator.le), member.children, strict=True)]
        if len(member.children) == 2
        else [_against(subject, operator.eq, member.children[0])]
        for member in members
    ]

    def verdicts(batch: Batch) -> tuple[Array, Array]:
        passed = (reduce(operator.and_, (bound(batch)[1] for bound in case)) for case in cases)
        return subject.column(batch).frame, reduce(operator.or_, passed)

    test = _quantified(verdicts, False, quantifier, subject.fields)
    return _negated(test) if len(membership.children) == 2 else test


def _negated(test: _Test) -> _Test:
    return _Test(lambda batch: ~test.mask(batch), test.fields)


def _joined(rule: str, tests: list[_Test]) -> _Test:
    """Combine the operands of `&&` or `||`.

    Costly fields are decoded last, and only for the frames that are still undecided.
    """
    first, *others = sorted(tests, key=lambda test: test.costly)
    join = {"both": operator.and_, "either": operator.or_, "parity": operator.xor}[rule]

    def mask(batch: Batch) -> Array:
        so_far = first.mask(batch)
        for test in others:
            narrow = test.costly and rule != "parity"
            so_far = join(so_far, test.mask(batch.only(so_far == (rule == "both")) if narrow else batch))
        return so_far

    return _Test(mask, sum((test.fields for test in tests), ()))


def _existence(node: Node) -> _Test:
    subject = operand(node)
    if isinstance(node, Token):
        return _Test(subject.fields[0].present, subject.fields)

    def verdicts(batch: Batch) -> tuple[Array, Array]:
        frame, _, _, values = subject.column(batch)
        if node.data != "arithmetic":
            return frame, np.ones(len(frame), bool)
        return frame, values != 0 if subject.type.is_numeric else mapped(lambda v: any(as_bytes(v)), values, bool)

    return _quantified(verdicts, False, None, subject.fields)


def _test(node: Node) -> _Test:
    children: list[Any] = node.children if isinstance(node, Tree) else []
    rule = node.data if isinstance(node, Tree) else ""
    if rule in ("both", "either", "parity"):
        return _joined(rule, [_test(child) for child in children])
    if rule == "negated":
        return _negated(_test(children[0]))
    return _compare(*children) if rule == "compare" else _within(*children) if rule == "within" else _existence(node)


class Filter:
    """A display filter. Making one raises `FilterError` if the text is no filter."""

    def __init__(self, text: str) -> None:
        level = [tree := parse(text)]
        for _ in range(_MAX_DEPTH):
            level = [child for node in level if isinstance(node, Tree) for child in node.children]
        if level:
            raise FilterError(f"the filter is nested more than {_MAX_DEPTH} deep", 0, len(text))
        self.text, self._test = text, _test(tree)
        self.needs: frozenset[str] = frozenset().union(*(field.needs for field in self._test.fields))

    def __call__(self, batch: Batch) -> Batch:
        """Return the frames that match."""
        return batch.only(self._test.mask(batch))
