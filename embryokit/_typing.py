"""Names for the types that many signatures share."""

import os
from typing import Any, TypeAlias

import numpy as np
from joblib import Memory

PathLike: TypeAlias = str | os.PathLike[str]
#: The ``memory`` of an image stage.
Cache: TypeAlias = PathLike | Memory | None
#: A ``random_state``.
Seed: TypeAlias = int | np.random.RandomState | None

# These come as arrays, lists or pandas objects, and are checked where they are first used.
#: One entry for each embryo, in any form that ``base.as_specimens`` takes.
Images: TypeAlias = Any
#: Features, of shape (n_samples, n_features).
Matrix: TypeAlias = Any
#: Grades or masks, one for each sample.
Targets: TypeAlias = Any
