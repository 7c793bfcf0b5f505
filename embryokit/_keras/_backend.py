"""Importing Keras on first use, and keeping TensorFlow quiet."""

import functools
import gc
import logging
import os
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._validation import import_extra

# Keras builds its functions lazily, which is not safe from two threads. Taking turns costs
# little, because the backend spreads each call over the cores.
_TURN = threading.RLock()
_LOG_LEVEL = "TF_CPP_MIN_LOG_LEVEL"


def import_keras() -> Any:
    """The ``keras`` module, with the backend that ``KERAS_BACKEND`` names."""
    with _TURN:
        return _import_once()


@contextmanager
def keras_turn() -> Iterator[None]:
    """Run Keras from one thread at a time, without warnings about retracing."""
    logger = logging.getLogger("tensorflow")
    with _TURN:
        logger.addFilter(_is_not_about_retracing)
        try:
            yield
        finally:
            logger.removeFilter(_is_not_about_retracing)


def release_old_networks() -> None:
    """Free the networks that are no longer used, so that a grid search does not grow."""
    gc.collect()
    if import_keras().backend.backend() == "tensorflow":
        # TensorFlow keeps each function that it has run. Keras's clear_session would free them
        # too, but also reset the user's seed and precision.
        with _TURN:
            import_extra("tensorflow.python.eager.context").context().clear_kernel_cache()


def _is_not_about_retracing(record: logging.LogRecord) -> bool:
    # TensorFlow counts the traces of all models together, so any grid search sets this off.
    return "triggered tf.function retracing" not in record.getMessage()


@functools.cache
def _import_once() -> Any:
    # The import draws from Python's global generator.
    state = random.getstate()
    try:
        with native_log_silenced():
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
    level = os.environ.get(_LOG_LEVEL)
    if level == "0" or sys.stderr is None:
        yield
        return
    # Some lines come before TensorFlow reads its log level, straight to the descriptor.
    sys.stderr.flush()
    original = os.dup(2)
    os.environ[_LOG_LEVEL] = "3"
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        if level is None:
            del os.environ[_LOG_LEVEL]
        else:
            os.environ[_LOG_LEVEL] = level
