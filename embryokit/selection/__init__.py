"""Feature selection."""

from .._storage import publish
from ._vif import eliminate_by_vif
from ._vif_selector import VIFSelector

__all__ = ["VIFSelector", "eliminate_by_vif"]
publish(__name__)
