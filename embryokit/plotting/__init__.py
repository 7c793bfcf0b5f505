"""Pictures of results. matplotlib is loaded only when a Display plots."""

from ._fusion import FusionDisplay
from ._overlay import draw_overlay, region_colours

__all__ = ["FusionDisplay", "draw_overlay", "region_colours"]
