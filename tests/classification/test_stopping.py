import numpy as np
import pytest

from embryokit.classification._genetic.stopping import Limits, median_pace, stop_early


@pytest.mark.parametrize(
    ("losses", "best", "unread"),
    [
        ([5, 4, 5, 5, 5, 5, 5, 5, 1], 1, 1),
        ([5, 4, 5, 5, 5, 5, 5, 3, 5, 1], 9, 0),
        ([5, 4, 5, 5, 5, 5, 5, 4, 4, 1], 9, 0),
        ([5, 4, 5, 5, 5, 4, 5, 5, 5, 1], 1, 1),
        ([5, *[np.nan] * 7], 0, 1),
    ],
    ids=["six failures", "a gain resets", "a tie is no failure", "nor a reset", "divergence"],
)
def test_validation_stopping(losses, best, unread):
    epochs = iter(range(1, len(losses)))
    assert stop_early(0, epochs, losses.__getitem__, Limits(np.inf, {}))[:2] == (best, best)
    assert len(list(epochs)) == unread


@pytest.mark.parametrize(("pace", "last"), [({}, 20), ({8: 92}, 20), ({8: 92, 16: 83}, 16)])
def test_a_network_stops_where_it_falls_behind(pace, last):
    result = stop_early(0, range(1, 21), lambda epoch: 100 - epoch, Limits(np.inf, pace))
    assert result == (last, last, {8: 92, 16: 84})


def test_the_pace_is_a_median_of_at_least_three():
    assert median_pace([{8: 1, 16: 1}, {}, {8: 9, 16: 2}, {8: 2}]) == {8: 2}
