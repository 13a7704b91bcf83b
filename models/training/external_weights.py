"""Builds ONNX graphs that hold no weights, but point at byte ranges of a safetensors file."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class GraphBuilder:
    """Reads the layout of `weights`, which the graph expects beside it under the name `location`."""

    def __init__(self, weights: Path, location: str) -> None:
        with weights.open("rb") as file:
            header_size = int.from_bytes(file.read(8), "little")
            self.header = json.loads(file.read(header_size))
        self._start = 8 + header_size
        self._location = location
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[TensorProto] = []

    def add_node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [f"n{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def add_constant(self, values: Any, dtype: type) -> str:
        self.tensors.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self.tensors)}"))
        return str(self.tensors[-1].name)

    def add_weight(self, name: str) -> str:
        first, last = self.header[name]["data_offsets"]
        tensor = TensorProto(
            name=name, dims=self.header[name]["shape"], data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL
        )
        for key, value in (("location", self._location), ("offset", self._start + first), ("length", last - first)):
            tensor.external_data.add(key=key, value=str(value))
        self.tensors.append(tensor)
        return name

    def make_model(self, name: str, image: onnx.ValueInfoProto, outputs: list[onnx.ValueInfoProto]) -> onnx.ModelProto:
        domains = sorted({node.domain for node in self.nodes})
        return helper.make_model(
            helper.make_graph(self.nodes, name, [image], outputs, self.tensors),
            opset_imports=[helper.make_opsetid(domain, 1 if domain else 17) for domain in domains],
            ir_version=9,
        )
