"""The report as one HTML file, which loads nothing from outside and holds no sample and no secret."""

from .document import NO_MAP, can_draw_map, render
from .packets import cited_packets

__all__ = ["NO_MAP", "can_draw_map", "cited_packets", "render"]
