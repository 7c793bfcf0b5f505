from ._decoding import EVENTS as EVENTS
from ._exports import find_time_lapses as find_time_lapses
from ._exports import to_time_lapses as to_time_lapses
from ._morphokinetics import MorphokineticFeatures as MorphokineticFeatures
from ._time_lapse import TimeLapse as TimeLapse
from ._timeline import Timeline as Timeline
from ._timeline import find_timeline as find_timeline
