"""Writes an ONNX graph from safetensors, so that a model runs without torch."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from rich.console import Console
from rich.progress import track
from safetensors import SafetensorError, safe_open

from unrot.core.errors import InputError
from unrot.encoders.hub import fetch_weights

FLOAT, INT32, INT64 = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64
_DATA_FILE = "weights.bin"
_ALIGNMENT = 65536  # lets onnxruntime map the file instead of reading it, on any system


class Graph:
    """Weights go to disk as they are added, so memory holds one at a time."""

    def __init__(self, repo: str, folder: Path) -> None:
        self._repo = repo
        self._folder = folder
        self._nodes: list[NodeProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._constants: list[TensorProto] = []
        self._sources: dict[str, Any] = {}
        for path in fetch_weights(repo):
            try:
                source: Any = safe_open(path, "numpy")
            except SafetensorError as error:
                raise InputError(f"{path} is damaged ({error}). Download it again.") from None
            self._sources |= dict.fromkeys(source.keys(), source)
        (folder / _DATA_FILE).write_bytes(b"")

    def has(self, name: str) -> bool:
        return name in self._sources

    def read(self, name: str) -> NDArray[np.float32]:
        if not self.has(name):
            raise InputError(f"The weights of {self._repo} lack {name}. Run it with hf: instead.")
        # numpy knows bfloat16 because onnx has imported ml_dtypes.
        return np.asarray(self._sources[name].get_tensor(name), np.float32)

    def layers(self, count: int) -> Iterator[int]:
        label = f"Preparing {Path(self._repo).name}"
        console = Console(stderr=True)
        yield from track(range(count), label.replace("[", r"\["), console=console)

    def input(self, name: str, kind: int, shape: Sequence[int | str]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def integers(self, values: ArrayLike) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, np.int64), name))
        return name

    def floats(self, values: ArrayLike) -> str:
        array = np.ascontiguousarray(values, "<f4")
        tensor = TensorProto(name=f"constant{len(self._constants)}", data_type=FLOAT)
        tensor.dims.extend(array.shape)
        tensor.data_location = TensorProto.EXTERNAL
        with (self._folder / _DATA_FILE).open("ab") as data:
            data.write(bytes(-data.tell() % _ALIGNMENT))
            place = {"location": _DATA_FILE, "offset": data.tell(), "length": array.nbytes}
            data.write(array.data)
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._constants.append(tensor)
        return tensor.name

    def weight(self, name: str) -> str:
        return self.floats(self.read(name))

    def op(self, kind: str, *inputs: str, also: Sequence[str] = (), **attributes: Any) -> str:
        """Add a node, such as `Add` or `com.microsoft.Gelu`, and return its first output."""
        domain, _, kind = kind.rpartition(".")
        output = f"node{len(self._nodes)}"
        node = helper.make_node(kind, inputs, [output, *also], domain=domain, **attributes)
        self._nodes.append(node)
        return output

    def linear(self, value: str, *names: str) -> str:
        """Apply one linear layer, or several side by side."""
        weights = np.concatenate([self.read(f"{name}.weight") for name in names])
        value = self.op("MatMul", value, self.floats(weights.T))
        if not self.has(f"{names[0]}.bias"):
            return value
        biases = np.concatenate([self.read(f"{name}.bias") for name in names])
        return self.op("Add", value, self.floats(biases))

    def save(self, logits: str, others: Mapping[str, Sequence[int | str]] | None = None) -> None:
        self._nodes.append(helper.make_node("Identity", [logits], ["logits"]))
        shapes = {"logits": None, **(others or {})}
        outputs = [helper.make_tensor_value_info(n, FLOAT, shape) for n, shape in shapes.items()]
        graph = helper.make_graph(self._nodes, "model", self._inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        (self._folder / "model.onnx").write_bytes(model.SerializeToString())
        for path in self._folder.iterdir():
            with path.open("ab") as file:
                os.fsync(file.fileno())
