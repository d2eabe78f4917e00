"""A type in the form that the reader follows quickly: numbers and tables in place of classes."""

from typing import Any

import cython
from cython import longlong as i64

from rtpslens.payload import types

UNSIGNED = cython.declare(cython.const[i64], 0)
SIGNED = cython.declare(cython.const[i64], 1)
FLOAT = cython.declare(cython.const[i64], 2)
BOOLEAN = cython.declare(cython.const[i64], 3)
CHARACTER = cython.declare(cython.const[i64], 4)
ENUM = cython.declare(cython.const[i64], 5)
STRING = cython.declare(cython.const[i64], 6)
WSTRING = cython.declare(cython.const[i64], 7)
SEQUENCE = cython.declare(cython.const[i64], 8)
ARRAY = cython.declare(cython.const[i64], 9)
MAP = cython.declare(cython.const[i64], 10)
STRUCT = cython.declare(cython.const[i64], 11)
UNION = cython.declare(cython.const[i64], 12)

UNSPECIFIED = cython.declare(cython.const[i64], 0)
FINAL = cython.declare(cython.const[i64], 1)
APPENDABLE = cython.declare(cython.const[i64], 2)
MUTABLE = cython.declare(cython.const[i64], 3)

_KINDS = {"?": BOOLEAN, "c": CHARACTER, **dict.fromkeys("fdg", FLOAT), **dict.fromkeys("bhiq", SIGNED)}
_EXTENSIBILITY = {None: UNSPECIFIED, "final": FINAL, "appendable": APPENDABLE, "mutable": MUTABLE}


@cython.final
@cython.cclass
class Plan:
    """How to read one type."""

    type: Any
    kind: i64
    size: i64  # of a value, where all have one size
    bound: i64
    extensibility: i64
    is_primitive: cython.bint
    code: str  # of the `array` module, where a run of these can be read at once
    literals: dict[int, str]
    dimensions: tuple[int, ...]
    element: "Plan"
    key: "Plan"  # of a map, or a union's discriminator
    members: list["MemberPlan"]
    by_number: dict[Any, "MemberPlan"]  # a struct's members by id; a union's by label, the default under None

    def __init__(self, kind: Any) -> None:
        self.type, self.code = kind, ""
        self.size = self.bound = 0
        self.is_primitive = False


@cython.final
@cython.cclass
class MemberPlan:
    name: str
    optional: cython.bint
    is_filler: cython.bint
    plan: Plan

    def __init__(self, name: str, optional: bool, plan: Plan) -> None:
        self.name, self.optional, self.plan = name, optional, plan
        self.is_filler = name == types.FILLER and plan.type in (types.UINT8, types.OCTET)


def plan_of(whole: Any) -> Plan:
    plans = {kind: Plan(kind) for kind in types.walk(whole)}
    for plan in plans.values():
        _fill(plan, plans)
    return plans[whole]


def _fill(plan: Plan, plans: dict[Any, Plan]) -> None:
    kind = plan.type
    if isinstance(kind, types.Primitive):
        plan.kind, plan.size, plan.is_primitive = _KINDS.get(kind.code, UNSIGNED), kind.size, True
        plan.code = "" if kind.code in "?cg" else kind.code
    elif isinstance(kind, types.Enum):
        plan.kind, plan.size, plan.literals = ENUM, types.unsigned_of(kind.bit_bound).size, kind.literals
    elif isinstance(kind, types.Bitmask):
        plan.kind, plan.size = UNSIGNED, types.unsigned_of(kind.bit_bound).size
    elif isinstance(kind, types.String):
        plan.kind, plan.bound = WSTRING if kind.wide else STRING, kind.bound
    elif isinstance(kind, types.Sequence):
        plan.kind, plan.bound, plan.element = SEQUENCE, kind.bound, plans[kind.element]
    elif isinstance(kind, types.Array):
        plan.kind, plan.dimensions, plan.element = ARRAY, kind.dimensions, plans[kind.element]
    elif isinstance(kind, types.Map):
        plan.kind, plan.bound, plan.key, plan.element = MAP, kind.bound, plans[kind.key], plans[kind.element]
    else:
        is_struct = isinstance(kind, types.Struct)
        plan.kind, plan.extensibility = STRUCT if is_struct else UNION, _EXTENSIBILITY[kind.extensibility]
        plan.members, plan.by_number = [], {}
        for member in types.members_of(kind):
            entry = MemberPlan(member.name, member.optional, plans[member.type])
            plan.members.append(entry)
            plan.by_number.update(dict.fromkeys([member.id] if is_struct else member.labels, entry))
            if member.is_default:
                plan.by_number[None] = entry
        if not is_struct:
            plan.key = plans[kind.discriminator]
