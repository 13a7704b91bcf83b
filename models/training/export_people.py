"""Writes people.onnx: DETR with a ResNet-50 backbone (Carion et al., 2020), for its class "person", without weights.

The graph points at byte ranges of the publisher's own safetensors file, which the build fetches as detr.safetensors.
It takes BGR bytes as [1, height, width, 3], and gives [100, 5]: a probability, and a box's center and size as
fractions of the image. With --calibration, the graph quantizes the weights to 8 bits, which the build evaluates once;
the ranges of the activations are measured on the JPEG files of that directory.
"""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper

from external_weights import GraphBuilder

_BACKBONE = "model.backbone.conv_encoder.model"
_BLOCK_COUNTS = (3, 4, 6, 3)
_LAYER_COUNT = 6
_CHANNEL_COUNT = 256
_HEAD_COUNT = 8
_PERSON_CLASS = 1
_MAX_WEIGHT = 63  # Without VNNI, AVX2 adds pairs of products in 16 bits, which 8-bit weights could overflow.
_CALIBRATION_SIZE = (384, 224)
_CALIBRATION_IMAGE_COUNT = 32
_CALIBRATION_PERCENTILE = 99.995

Ranges = dict[str, tuple[float, float]]


class _DetrBuilder(GraphBuilder):
    """Builds the float graph if `ranges` is empty, and otherwise the quantized one."""

    def __init__(self, weights: Path, ranges: Ranges) -> None:
        super().__init__(weights, "detr.safetensors")
        self.ranges = ranges
        self.activations: dict[str, str] = {}  # The tensor of each activation that needs a range.
        self._quantization: dict[str, tuple[str, str]] = {}  # The scale and zero point of each quantized tensor.

    def add_float(self, values: object) -> str:
        return self.add_constant(values, np.float32)

    def add_reshape(self, x: str, *shape: int) -> str:
        return self.add_node("Reshape", x, self.add_constant(shape, np.int64))

    def add_weight(self, name: str) -> str:
        """Reshapes each weight to its own shape, so that constant folding leaves no reference to the weights' file."""
        return self.add_reshape(super().add_weight(name), *self.header[name]["shape"])

    def add_activation(
        self, name: str, kind: str, *inputs: str, trailing: Sequence[str] = (), **options: object
    ) -> str:
        """Adds a quantized operator, whose output scale and zero point follow `inputs`."""
        low, high = self.ranges[name]
        scale = (high - low) / 255
        quantization = (self.add_float(scale), self.add_constant(round(-low / scale), np.uint8))
        output = self.add_node(kind, *inputs, *quantization, *trailing, **options)
        self._quantization[output] = quantization
        return output

    def add_quantized_weight(self, weight: str, axes: list[int]) -> tuple[str, str]:
        """Returns `weight` as integers, and its scale along the one axis that is not in `axes`."""
        largest = self.add_node("ReduceMax", self.add_node("Abs", weight), axes=axes)
        scale = self.add_node("Div", self.add_node("Max", largest, self.add_float(1e-4)), self.add_float(_MAX_WEIGHT))
        rounded = self.add_node("Round", self.add_node("Div", weight, scale))
        return self.add_node("Cast", rounded, to=TensorProto.INT8), self.add_reshape(scale, -1)

    def add_convolution(self, x: str, name: str, norm: str, stride: int = 1, relu: bool = True) -> str:
        gain, bias, mean, variance = (
            self.add_weight(f"{norm}.{part}") for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = self.add_node("Div", gain, self.add_node("Sqrt", self.add_node("Add", variance, self.add_float(1e-5))))
        bias = self.add_node("Sub", bias, self.add_node("Mul", mean, gain))
        weight = self.add_node("Mul", self.add_weight(f"{name}.weight"), self.add_reshape(gain, -1, 1, 1, 1))
        options = {"strides": [stride] * 2, "pads": [self.header[f"{name}.weight"]["shape"][2] // 2] * 4}
        if not self.ranges:
            x = self.add_node("Conv", x, weight, bias, **options)
            self.activations[name] = self.add_node("Relu", x) if relu else x
            return self.activations[name]
        weight, scale = self.add_quantized_weight(weight, [1, 2, 3])
        bias = self.add_node("Div", bias, self.add_node("Mul", scale, self._quantization[x][0]))
        bias = self.add_node("Cast", self.add_node("Round", bias), to=TensorProto.INT32)
        inputs = (x, *self._quantization[x], weight, scale, self.add_constant(0, np.int8))
        return self.add_activation(name, "QLinearConv", *inputs, trailing=[bias], **options)

    def add_block(self, x: str, name: str, stride: int) -> str:
        y = self.add_convolution(x, f"{name}.conv1", f"{name}.bn1")
        y = self.add_convolution(y, f"{name}.conv2", f"{name}.bn2", stride)
        y = self.add_convolution(y, f"{name}.conv3", f"{name}.bn3", relu=False)
        if f"{name}.downsample.0.weight" in self.header:
            x = self.add_convolution(x, f"{name}.downsample.0", f"{name}.downsample.1", stride, relu=False)
        if self.ranges:
            inputs = (x, *self._quantization[x], y, *self._quantization[y])
            return self.add_activation(name, "QLinearAdd", *inputs, domain="com.microsoft")
        self.activations[name] = self.add_node("Relu", self.add_node("Add", x, y))
        return self.activations[name]

    def add_backbone(self) -> str:
        """Returns the features of "image", as [1, rows, columns, 2048]."""
        x = self.add_node("Gather", "image", self.add_constant([2, 1, 0], np.int64), axis=3)
        x = self.add_node("Sub", self.add_node("Cast", x, to=TensorProto.FLOAT), self.add_float([123.7, 116.3, 103.5]))
        x = self.add_node("Transpose", self.add_node("Div", x, self.add_float([58.4, 57.1, 57.4])), perm=[0, 3, 1, 2])
        self.activations["input"] = x
        if self.ranges:
            x = self.add_activation("input", "QuantizeLinear", x)
        stem = self.add_convolution(x, f"{_BACKBONE}.conv1", f"{_BACKBONE}.bn1", 2)
        x = self.add_node("MaxPool", stem, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        if self.ranges:
            self._quantization[x] = self._quantization[stem]
        for stage, block_count in enumerate(_BLOCK_COUNTS):
            for block in range(block_count):
                x = self.add_block(x, f"{_BACKBONE}.layer{stage + 1}.{block}", 2 if stage > 0 and block == 0 else 1)
        if self.ranges:
            x = self.add_node("DequantizeLinear", x, *self._quantization[x])
        return self.add_node("Transpose", x, perm=[0, 2, 3, 1])

    def add_linear(self, x: str, name: str, quantize: bool = False) -> str:
        row_count = self.header[f"{name}.weight"]["shape"][0]
        weight = self.add_node("Transpose", self.add_reshape(self.add_weight(f"{name}.weight"), row_count, -1))
        bias = self.add_weight(f"{name}.bias")
        if not (quantize and self.ranges):
            return self.add_node("Add", self.add_node("MatMul", x, weight), bias)
        weight, scale = self.add_quantized_weight(weight, [0])
        return self.add_node("DynamicQuantizeMatMul", x, weight, scale, "", bias, domain="com.microsoft")

    def add_norm(self, x: str, name: str) -> str:
        return self.add_node(
            "LayerNormalization", x, self.add_weight(f"{name}.weight"), self.add_weight(f"{name}.bias")
        )

    def add_attention(self, x: str, position: str, values: str, value_position: str, name: str) -> str:
        def add_heads(tokens: str, part: str, order: list[int]) -> str:
            tokens = self.add_linear(tokens, f"{name}.{part}_proj")
            heads = self.add_reshape(tokens, -1, _HEAD_COUNT, _CHANNEL_COUNT // _HEAD_COUNT)
            return self.add_node("Transpose", heads, perm=order)

        queries = add_heads(self.add_node("Add", x, position), "q", [1, 0, 2])
        keys = add_heads(self.add_node("Add", values, value_position), "k", [1, 2, 0])
        logits = self.add_node("MatMul", queries, keys)
        logits = self.add_node("Mul", logits, self.add_float((_CHANNEL_COUNT / _HEAD_COUNT) ** -0.5))
        y = self.add_node("MatMul", self.add_node("Softmax", logits), add_heads(values, "v", [1, 0, 2]))
        y = self.add_reshape(self.add_node("Transpose", y, perm=[1, 0, 2]), -1, _CHANNEL_COUNT)
        return self.add_norm(self.add_node("Add", x, self.add_linear(y, f"{name}.out_proj")), f"{name}_layer_norm")

    def add_feed_forward(self, x: str, name: str) -> str:
        y = self.add_node("Relu", self.add_linear(x, f"{name}.fc1", quantize=True))
        y = self.add_linear(y, f"{name}.fc2", quantize=True)
        return self.add_norm(self.add_node("Add", x, y), f"{name}.final_layer_norm")

    def add_position_encoding(self, features: str) -> str:
        """Returns the sine encoding of each cell's row and column, as [cells, 256]."""
        ones = self.add_node("Expand", self.add_float(1), self.add_node("Shape", features, end=3))
        index = np.arange(_CHANNEL_COUNT // 2)
        frequencies = self.add_float(2 * math.pi / 10000 ** (2 * (index // 2) / len(index)))
        halves = []
        for axis in (1, 2):
            counts = self.add_reshape(self.add_node("CumSum", ones, self.add_constant(axis, np.int64)), -1, 1)
            angles = self.add_node("Mul", self.add_node("Div", counts, self.add_node("ReduceMax", counts)), frequencies)
            halves.append(self.add_node("Sin", self.add_node("Add", angles, self.add_float(index % 2 * math.pi / 2))))
        return self.add_node("Concat", *halves, axis=1)

    def add_detector(self) -> str:
        features = self.add_backbone()
        position = self.add_position_encoding(features)
        cells = self.add_linear(self.add_reshape(features, -1, 2048), "model.input_projection")
        for layer in range(_LAYER_COUNT):
            name = f"model.encoder.layers.{layer}"
            cells = self.add_feed_forward(
                self.add_attention(cells, position, cells, position, f"{name}.self_attn"), name
            )
        queries = self.add_weight("model.query_position_embeddings.weight")
        x = self.add_node("Mul", queries, self.add_float(0))
        for layer in range(_LAYER_COUNT):
            name = f"model.decoder.layers.{layer}"
            x = self.add_attention(x, queries, x, queries, f"{name}.self_attn")
            x = self.add_feed_forward(self.add_attention(x, queries, cells, position, f"{name}.encoder_attn"), name)
        x = self.add_norm(x, "model.decoder.layernorm")
        probabilities = self.add_node("Softmax", self.add_linear(x, "class_labels_classifier"))
        person = self.add_node("Gather", probabilities, self.add_constant([_PERSON_CLASS], np.int64), axis=1)
        for layer in range(2):
            x = self.add_node("Relu", self.add_linear(x, f"bbox_predictor.layers.{layer}"))
        return self.add_node(
            "Concat", person, self.add_node("Sigmoid", self.add_linear(x, "bbox_predictor.layers.2")), axis=1
        )

    def make_detector_model(self, outputs: Sequence[str]) -> onnx.ModelProto:
        image = helper.make_tensor_value_info("image", TensorProto.UINT8, [1, "height", "width", 3])
        return self.make_model(
            "people", image, [helper.make_tensor_value_info(x, TensorProto.FLOAT, None) for x in outputs]
        )


def _measure_ranges(weights: Path, directory: Path) -> Ranges:
    builder = _DetrBuilder(weights, {})
    builder.add_backbone()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(weights.parent))
    model = builder.make_detector_model(list(builder.activations.values()))
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    paths = sorted(directory.glob("*.jpg"))
    ranges = dict.fromkeys(builder.activations, (0.0, 0.0))
    for path in paths[:: max(1, len(paths) // _CALIBRATION_IMAGE_COUNT)]:
        pixels = cv2.resize(np.asarray(cv2.imread(str(path))), _CALIBRATION_SIZE, interpolation=cv2.INTER_AREA)
        for name, values in zip(ranges, session.run(None, {"image": pixels[None]}), strict=True):
            low, high = np.percentile(values.ravel()[::5], [100 - _CALIBRATION_PERCENTILE, _CALIBRATION_PERCENTILE])
            ranges[name] = (min(ranges[name][0], low), max(ranges[name][1], high))
    return ranges


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="must be named detr.safetensors")
    parser.add_argument("output", type=Path)
    parser.add_argument("--calibration", type=Path)
    args = parser.parse_args()
    builder = _DetrBuilder(args.weights, _measure_ranges(args.weights, args.calibration) if args.calibration else {})
    args.output.write_bytes(builder.make_detector_model([builder.add_detector()]).SerializeToString())


if __name__ == "__main__":
    main()
