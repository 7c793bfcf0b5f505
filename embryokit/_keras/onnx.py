"""Networks as ONNX graphs: made with Keras, and run without it."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from joblib import cpu_count

from .._jobs import thread_share
from .._validation import import_extra
from .backend import environment, import_keras, keras_lock, native_log_silenced

_ERRORS_ONLY = 3
# On either side of zero, under the quantizer's reduce_range.
_WEIGHT_STEPS = 64


def export(network: Any) -> bytes:
    keras = import_keras()
    specs = [keras.InputSpec(shape=x.shape, dtype=x.dtype) for x in network.inputs]
    signature = [specs] if len(specs) > 1 else specs
    with keras_lock(), native_log_silenced(), _conversion_file() as path:
        network.export(str(path), format="onnx", verbose=False, input_signature=signature)
        return path.read_bytes()


def quantized(graph: bytes, batches: Iterable[np.ndarray]) -> bytes:
    """Return the graph in 8 bits up to its last convolution, with ranges set on ``batches``."""
    _import_runtime()
    tools, onnx = import_extra("onnxruntime.quantization"), import_extra("onnx")
    model = onnx.load_from_string(graph)
    nodes = model.graph.node
    *rounded, last = (index for index, node in enumerate(nodes) if node.op_type == "Conv")
    kernels = {nodes[index].input[1] for index in rounded}
    for tensor in model.graph.initializer:
        if tensor.name in kernels:
            kernel = round_kernel(onnx.numpy_helper.to_array(tensor))
            tensor.CopyFrom(onnx.numpy_helper.from_array(kernel, tensor.name))
    feeds = ({model.graph.input[0].name: batch} for batch in batches)
    with native_log_silenced(), _conversion_file() as path:
        tools.quantize_static(
            model,
            path,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            nodes_to_exclude=[node.name for node in nodes[last:]],
            activation_type=tools.QuantType.QUInt8,
            per_channel=True,
            # Weights of the full range overflow the 16-bit sums of processors without VNNI.
            reduce_range=True,
        )
        return path.read_bytes()


def round_kernel(kernel: np.ndarray) -> np.ndarray:
    """Round a kernel (out, in, H, W) to the quantizer's steps, keeping each window's sum.

    Neighbouring pixels are alike, so errors that cancel within a window hardly show.
    """
    n_out, n_in, height, width = kernel.shape
    windows = kernel.reshape(n_out, -1, n_in if height * width == 1 else height * width)
    step = np.abs(windows).max(axis=(1, 2), keepdims=True) / _WEIGHT_STEPS
    exact = np.divide(windows, step, out=np.zeros_like(windows), where=step > 0)
    nearest = exact.round()
    missing = (exact - nearest).sum(axis=-1, keepdims=True).round()
    # The weights that were closest to rounding the other way make up for what is missing.
    rank = (np.sign(missing) * (nearest - exact)).argsort().argsort()
    return ((nearest + np.sign(missing) * (rank < np.abs(missing))) * step).reshape(kernel.shape)


def open_graph(graph: bytes) -> Callable[[Any], np.ndarray]:
    """Return a function like Keras's ``predict_on_batch``."""
    runtime = _import_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = thread_share() or cpu_count(only_physical_cores=True)
    options.log_severity_level = _ERRORS_ONLY
    options.add_session_config_entry("session.force_spinning_stop", "1")
    with keras_lock(), native_log_silenced():
        session = runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    names = [given.name for given in session.get_inputs()]

    def run(inputs: Any) -> np.ndarray:
        arrays = inputs if isinstance(inputs, list) else [inputs]
        return session.run(None, dict(zip(names, arrays, strict=True)))[0]

    return run


def _import_runtime() -> Any:
    # Read when the runtime starts. Without it, the official builds report to Microsoft.
    with keras_lock(), environment({"ORT_DISABLE_TELEMETRY": "1"}):
        runtime = import_extra("onnxruntime", "onnx")
        runtime.disable_telemetry_events()
    return runtime


@contextmanager
def _conversion_file() -> Iterator[Path]:
    """Give the converters, which write only to disk, a file, and mute their advice."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "network.onnx")
    finally:
        logging.disable(level)
