"""The fields for what samples hold: their members, their keys and their whole values.

What finds their values loads the model and the decoder, so it is imported only when one of them is used.
"""

import re
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from ..batch import Batch, Column, objects, placed, remembered
from . import field_types, type_objects  # noqa: F401 (it adds its lines to the tree)
from .items import group, line_source
from .members_prefixes import PREFIXES
from .registry import Field, define
from .samples import samples_in
from .tree_order import begin_lines

if TYPE_CHECKING:
    from .members_tree import Contents

begin_lines(__name__)

NEEDS = ("names", "samples")
_MEMBER = re.compile(rf"(?:{'|'.join(map(re.escape, PREFIXES))})\w+(?:\.\w+|\[-?[0-9]{{1,9}}\])*")


def _column(name: str, batch: Batch) -> Column:
    from .members import member_column, whole_column

    return member_column(name, batch) if name.startswith(PREFIXES) else whole_column(name, batch)


def _decoded(field: Field) -> Field:
    field.inherited = False
    return field.place(None, partial(_column, field.name))


@lru_cache(maxsize=4096)
def member_field(name: str) -> Field | None:
    """Return the field for a name such as `ros.msg.header.frame_id`. None if it is not a member's name."""
    if not _MEMBER.fullmatch(name):
        return None
    return _decoded(Field(name, field_types.ANY, name.rpartition(".")[2], needs=NEEDS, shared=False))


def _payloads(batch: Batch) -> Column:
    samples = samples_in(batch)
    return placed([(each.row, each.at, each.size) for each in samples], objects([each.payload for each in samples]))


_define = partial(define, needs=NEEDS, shared=False)
_AS_JSON = "As JSON, with byte arrays in Base64"
_decoded(_define("ros.message", field_types.TEXT, "ROS 2 message", about=_AS_JSON))
MESSAGE = _decoded(_define("dds.message", field_types.TEXT, "Sample of any type", about=_AS_JSON))
_decoded(_define("dds.instance", field_types.TEXT, "Instance", about="Its key members, as JSON"))
_define(
    "rtps.sample",
    field_types.BYTES,
    "Sample",
    about="A whole sample with its encapsulation; if it was fragmented, in the frame that completes it",
).place(None, _payloads)


@remembered
def _contents(batch: Batch) -> "Contents":
    from .members_tree import contents

    return contents(batch)


group(lambda batch: iter(_contents(batch).headings))
line_source(lambda batch: _contents(batch).lines)
