"""Networks as ONNX graphs: made with Keras, and run without it."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from joblib import cpu_count

from .._validation import import_extra
from ._backend import import_keras, keras_turn, native_log_silenced

_ERRORS_ONLY = 3


def export(network: Any) -> bytes:
    keras = import_keras()
    specs = [keras.InputSpec(shape=x.shape, dtype=x.dtype) for x in network.inputs]
    signature = [specs] if len(specs) > 1 else specs
    with keras_turn(), native_log_silenced(), _workshop() as path:
        network.export(str(path), format="onnx", verbose=False, input_signature=signature)
        return path.read_bytes()


def quantized(graph: bytes, batches: Sequence[np.ndarray]) -> Iterator[bytes]:
    """The graph in 8 bits, with the ranges that ``batches`` reach: fastest, then most exact."""
    _import_runtime()
    tools, onnx = import_extra("onnxruntime.quantization"), import_extra("onnx")

    def convert(**settings: Any) -> bytes:
        model = onnx.load_from_string(graph)
        nodes = model.graph.node
        last = max(index for index, node in enumerate(nodes) if node.op_type == "Conv")
        feeds = ({model.graph.input[0].name: batch} for batch in batches)
        with _workshop() as path:
            tools.quantize_static(
                model,
                path,
                SimpleNamespace(get_next=lambda: next(feeds, None)),
                nodes_to_exclude=[node.name for node in nodes[last:]],
                activation_type=tools.QuantType.QUInt8,
                per_channel=True,
                **settings,
            )
            return path.read_bytes()

    # Signed weights of the full range overflow the 16-bit sums of processors without VNNI.
    yield convert(reduce_range=True)
    yield convert(weight_type=tools.QuantType.QUInt8)


def open_graph(graph: bytes) -> Callable[[Any], np.ndarray]:
    """A function like Keras's ``predict_on_batch``."""
    runtime = _import_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or cpu_count(True))
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    names = [given.name for given in session.get_inputs()]

    def run(inputs: Any) -> np.ndarray:
        arrays = inputs if isinstance(inputs, list) else [inputs]
        return session.run(None, dict(zip(names, arrays, strict=True)))[0]

    return run


def _import_runtime() -> Any:
    # Read when the runtime starts. Without it, the official builds report to Microsoft.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = import_extra("onnxruntime", "onnx")
    runtime.disable_telemetry_events()
    runtime.set_default_logger_severity(_ERRORS_ONLY)
    return runtime


@contextmanager
def _workshop() -> Iterator[Path]:
    """A file for the converters, which write only to disk, and silence from their advice."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "network.onnx")
    finally:
        logging.disable(level)
