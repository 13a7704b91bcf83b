"""Turns the convolutions of the detector and the reader into 8-bit integers."""

import argparse
import random
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

import dataset
import inference
import train_reader
from dataset import Array


class _Samples:
    def __init__(self, name: str, batches: list[Array]) -> None:
        self._feeds = ({name: batch} for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def _quantize(work: Path, name: str, samples: _Samples) -> None:
    graph = onnx.load(work / f"{name}.onnx").graph
    convolutions = [i for i, node in enumerate(graph.node) if node.op_type == "Conv"]
    # The detector's last layer stays in floats, since boxes need its precision.
    body = graph.node[convolutions[0] : convolutions[-1] + (0 if name == "detector" else 2)]
    quantization.quantize_static(
        work / f"{name}.onnx",
        work / f"{name}.int8.onnx",
        samples,
        nodes_to_quantize=[node.name for node in body],
        per_channel=True,
        reduce_range=True,  # Processors without VNNI overflow on full 8-bit weights.
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"CalibMovingAverage": True},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    args = parser.parse_args()
    selected = random.Random(0).sample([p for p in dataset.load_real_samples(args.real) if not p.is_validation], 64)
    crops = np.stack([train_reader.sample_crop(patch, None)[0] for patch in train_reader.extract_patches(selected)])
    _quantize(
        args.work, "detector", _Samples("image", [inference.make_detector_input(p.read_image()) for p in selected])
    )
    _quantize(args.work, "backbone", _Samples("crops", np.array_split(crops, 32)))


if __name__ == "__main__":
    main()
