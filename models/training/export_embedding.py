"""Writes embedding.onnx: MobileNetV3-Large up to its fourth stage, without its weights.

The graph points at byte ranges of the publisher's own safetensors file, which the build fetches
as mobilenetv3.safetensors. It takes BGR bytes as [1, 168, 224, 3], and gives [6, 192]: the third
and fourth stages' features, normalized at each position and averaged over two rows of three cells.
"""

import argparse
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

from external_weights import GraphBuilder

# For each stage: its number of blocks, its stride and its activation.
_STAGES = [(1, 1, "Relu"), (2, 2, "Relu"), (3, 2, "Relu"), (4, 2, "HardSwish"), (2, 1, "HardSwish")]


class _EmbeddingBuilder(GraphBuilder):
    def add_convolution(self, x: str, name: str, norm: str, stride: int = 1) -> str:
        outputs, inputs, kernel, _ = self.header[f"{name}.weight"]["shape"]
        x = self.add_node(
            "Conv",
            x,
            self.add_weight(f"{name}.weight"),
            strides=[stride] * 2,
            pads=[kernel // 2] * 4,
            group=outputs if inputs == 1 else 1,
        )
        return self.add_node(
            "BatchNormalization",
            x,
            *(self.add_weight(f"{norm}.{part}") for part in ("weight", "bias", "running_mean", "running_var")),
        )

    def add_block(self, x: str, name: str, stride: int, activation: str) -> str:
        if f"{name}.conv_pwl.weight" not in self.header:
            return self.add_convolution(
                self.add_node(activation, self.add_convolution(x, f"{name}.conv_dw", f"{name}.bn1")),
                f"{name}.conv_pw",
                f"{name}.bn2",
            )
        x = self.add_node(activation, self.add_convolution(x, f"{name}.conv_pw", f"{name}.bn1"))
        x = self.add_node(activation, self.add_convolution(x, f"{name}.conv_dw", f"{name}.bn2", stride))
        if f"{name}.se.conv_reduce.weight" in self.header:
            reduce, expand = (
                [self.add_weight(f"{name}.se.conv_{step}.{part}") for part in ("weight", "bias")]
                for step in ("reduce", "expand")
            )
            gate = self.add_node(
                "Conv",
                self.add_node("Relu", self.add_node("Conv", self.add_node("GlobalAveragePool", x), *reduce)),
                *expand,
            )
            x = self.add_node("Mul", x, self.add_node("HardSigmoid", gate, alpha=1 / 6))
        return self.add_convolution(x, f"{name}.conv_pwl", f"{name}.bn3")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    builder = _EmbeddingBuilder(args.weights, "mobilenetv3.safetensors")
    x = builder.add_node(
        "Gather",
        builder.add_node("Transpose", "image", perm=[0, 3, 1, 2]),
        builder.add_constant([2, 1, 0], np.int64),
        axis=1,
    )
    x = builder.add_node(
        "Sub",
        builder.add_node("Cast", x, to=TensorProto.FLOAT),
        builder.add_constant([[[123.7]], [[116.3]], [[103.5]]], np.float32),
    )
    x = builder.add_node(
        "HardSwish",
        builder.add_convolution(
            builder.add_node("Mul", x, builder.add_constant(1 / 57.6, np.float32)), "conv_stem", "bn1", 2
        ),
    )
    stages = []
    for stage, (blocks, stride, activation) in enumerate(_STAGES):
        for block in range(blocks):
            y = builder.add_block(x, f"blocks.{stage}.{block}", stride if block == 0 else 1, activation)
            x = builder.add_node("Add", x, y) if block > 0 or stage == 0 else y
        stages.append(x)
    x = builder.add_node(
        "Concat", *(builder.add_node("LpNormalization", stage, axis=1) for stage in stages[3:]), axis=1
    )
    x = builder.add_node(
        "Transpose", builder.add_node("AveragePool", x, kernel_shape=[6, 6], strides=[5, 4]), perm=[0, 2, 3, 1]
    )
    x = builder.add_node("Reshape", x, builder.add_constant([6, 192], np.int64))
    image = helper.make_tensor_value_info("image", TensorProto.UINT8, [1, 168, 224, 3])
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, [6, 192])
    args.output.write_bytes(builder.make_model("embedding", image, [output]).SerializeToString())


if __name__ == "__main__":
    main()
