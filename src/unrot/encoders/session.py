"""Opens an ONNX model for the CPU."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from unrot.core.errors import ProviderUnusable


def open_session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Idle threads that spin take the cores from whatever else is running.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        options.intra_op_num_threads = int(threads)
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base
        raise ProviderUnusable(
            f"Could not load {path}: {error}\nDelete its folder, and it will be made again."
        ) from error
