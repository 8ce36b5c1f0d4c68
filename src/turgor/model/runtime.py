"""Running an ONNX graph."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import onnxruntime

from turgor.core.errors import InputError

# On Windows, the runtime ignores the environment variable that turgor sets on import.
onnxruntime.disable_telemetry_events()


class Graph:
    """Runs on one thread, so that a result never depends on the machine's core count. Use `in_threads` for more."""

    def __init__(self, onnx: bytes) -> None:
        self.onnx = onnx

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Graph, (self.onnx,)

    @cached_property
    def session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        # Left to itself, the runtime would also accept its own format, which the loader's checks don't read.
        options.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            # Its fallback would only try the same again, and say so on standard output.
            return onnxruntime.InferenceSession(self.onnx, options, ["CPUExecutionProvider"], enable_fallback=False)
        except Exception as error:  # the runtime's errors share no other base
            raise InputError(f"The model's network can't be loaded: {error}. Train the model again.") from error

    @cached_property
    def outputs(self) -> set[str]:
        return {output.name for output in self.session.get_outputs()}

    def run(self, batch: np.ndarray, names: Sequence[str] = ("scores",)) -> list[np.ndarray]:
        session = self.session
        try:
            outputs = session.run(list(names), {"input": batch})
        except Exception as error:
            raise InputError(f"The model's network can't be run: {error}. Train the model again.") from error
        if any(output.ndim != 2 or len(output) != len(batch) for output in outputs):
            raise InputError("The model is damaged: its network doesn't give a row for each input. Train it again.")
        return outputs
