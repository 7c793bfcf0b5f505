"""Importing Keras on first use, and keeping TensorFlow quiet and within its share of cores."""

import functools
import logging
import os
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._jobs import thread_share
from .._validation import import_extra

# Keras builds its functions lazily, which is not safe from two threads. Taking turns costs
# little, because the backend spreads each call over the cores.
_LOCK = threading.RLock()
_LOG_LEVEL = "TF_CPP_MIN_LOG_LEVEL"
_POOLS = ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS")


def import_keras() -> Any:
    """Return the ``keras`` module, with the backend that ``KERAS_BACKEND`` names."""
    with _LOCK:
        return _import_once()


@contextmanager
def keras_lock() -> Iterator[None]:
    """Run Keras from one thread at a time, without warnings about retracing."""
    logger = logging.getLogger("tensorflow")
    with _LOCK:
        logger.addFilter(_is_not_about_retracing)
        try:
            yield
        finally:
            logger.removeFilter(_is_not_about_retracing)


def _is_not_about_retracing(record: logging.LogRecord) -> bool:
    # TensorFlow counts the traces of all models together, so any grid search sets this off.
    return "triggered tf.function retracing" not in record.getMessage()


@functools.cache
def _import_once() -> Any:
    # The import draws from Python's global generator.
    state = random.getstate()
    # TensorFlow sizes its pools once, and would take every core in each worker.
    share = thread_share()
    pools = {name: str(share) for name in _POOLS if share and name not in os.environ}
    try:
        with native_log_silenced(), environment(pools):
            keras = import_extra("keras")
            # The first operation looks for a GPU, and complains if there is none.
            keras.ops.zeros(1)
    finally:
        random.setstate(state)
    return keras


@contextmanager
def native_log_silenced() -> Iterator[None]:
    """Drop what TensorFlow prints, unless the user has asked for its whole log."""
    # Any other level may be the default that importing JAX sets.
    if os.environ.get(_LOG_LEVEL) == "0" or sys.stderr is None:
        yield
        return
    # Some lines come before TensorFlow reads its log level, straight to the descriptor.
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        with environment({_LOG_LEVEL: "3"}):
            yield
    finally:
        os.dup2(original, 2)
        os.close(original)


@contextmanager
def environment(variables: dict[str, str]) -> Iterator[None]:
    """Set environment variables within this context only."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
