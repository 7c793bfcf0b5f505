from ._vif import eliminate_by_vif as eliminate_by_vif
from ._vif_selector import VIFSelector as VIFSelector
