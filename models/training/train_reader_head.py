"""Trains the reader's head on cached features of the 8-bit backbone, and writes the two as one network."""

import math
import random
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

import dataset
import inference
import labels
import optimization
import reader_head
import train_reader
from dataset import DISPLAY, Annotation, Array
from optimization import compute_masked_binary_loss, compute_masked_class_loss
from reader_head import BACKBONE_TENSORS, ORIENTATION_COUNT, Features, ReaderHead
from train_reader import Patch

_REAL_CROP_COUNT, _RENDERED_CROP_COUNT, _VALIDATION_CROP_COUNT = 44_000, 52_000, 3_000
_BATCH_SIZE = 256
_FLAGS = slice(reader_head.DETAIL_LIT, reader_head.DETAIL_DISPLAY + 1)
# The columns of a target row after the press point and the flags, which lie as in the details. NaN is unknown.
_DIRECTION, _ORIENTATION, _CLASS = range(_FLAGS.stop, _FLAGS.stop + 3)
_NO_LETTERING = -1  # An orientation target that stands for all orientations alike.


def _sample_example(patch: Patch, rng: random.Random) -> tuple[Array, list[float]]:
    """Half of the floors are turned or mirrored. Other labels are taken to show no orientation."""
    annotation = patch[1]
    crop, details = train_reader.sample_crop(patch, rng)
    is_floor, is_arrow = annotation.label in labels.FLOORS, annotation.label in ("up", "down")
    orientation = rng.randrange(1, ORIENTATION_COUNT) if rng.random() < (0.5 if is_floor else 0.12) else 0
    label_index: float = labels.get_label_index(annotation.label)
    optional = [annotation.emergency, annotation.category == DISPLAY, annotation.direction]
    targets = details + [math.nan if value is None else float(value) for value in optional]
    if orientation:
        crop = np.rot90(crop[:, ::-1] if orientation >= 4 else crop, -orientation)
        label_index = labels.INDEX["other"] if is_arrow and orientation % 2 else math.nan  # Sideways, it is no call.
        targets[0] = targets[1] = targets[_DIRECTION] = math.nan
    return crop, [*targets, orientation if is_floor else _NO_LETTERING, label_index]


def _get_sampling_weight(annotation: Annotation) -> float:
    if annotation.category == DISPLAY:
        return 4
    if annotation.label in ("up", "down", *labels.EMERGENCY) or annotation.lit:
        return 2
    return 0.4 if annotation.label in ("", "none") else 1


def _compute_examples(backbone: onnx.ModelProto, patches: list[Patch], count: int) -> list[Tensor]:
    """Returns the members of Features, and the targets, for `count` augmented crops."""
    tapped = onnx.ModelProto()
    tapped.CopyFrom(backbone)
    del tapped.graph.output[:]
    tapped.graph.output.extend(onnx.ValueInfoProto(name=name) for name in BACKBONE_TENSORS[1:])
    session, rng, batches = inference.load_session(tapped.SerializeToString()), random.Random(0), []
    selected = rng.choices(patches, [_get_sampling_weight(annotation) for _, annotation in patches], k=count)
    for start in range(0, count, 32):
        crops, targets = zip(*(_sample_example(patch, rng) for patch in selected[start : start + 32]), strict=True)
        stacked = np.stack(crops)
        outputs = inference.run_reader(session, stacked)
        maps, *others = reader_head.compute_features(*map(torch.from_numpy, (stacked, *outputs)))
        batches.append([maps.round().byte().contiguous(), *others, torch.tensor(targets, dtype=torch.float32)])
    return [torch.cat(column) for column in zip(*batches, strict=True)]


def _compute_losses(model: ReaderHead, examples: list[Tensor]) -> dict[str, Tensor]:
    *features, targets = examples
    logits, details = model(Features(*(feature.float() for feature in features)))
    press_targets, orientations = targets[:, reader_head.DETAIL_PRESS], targets[:, _ORIENTATION]
    press_errors = (details[:, reader_head.DETAIL_PRESS] - press_targets.nan_to_num()).abs() * ~press_targets.isnan()
    # The network gives likelihoods: its logits are free of the share of upright crops in training.
    orientation_logits = details[:, reader_head.DETAIL_ORIENTATION]
    prior = functional.pad(torch.tensor([math.log(ORIENTATION_COUNT - 1)]), (0, ORIENTATION_COUNT - 1))
    uniform_loss = -orientation_logits.log_softmax(1).mean(1) * (orientations == _NO_LETTERING)
    flag_losses = compute_masked_binary_loss(details[:, _FLAGS], targets[:, _FLAGS]).mean(0)
    return {
        "label": compute_masked_class_loss(logits, targets[:, _CLASS]).mean(),
        "press": 3 * press_errors.sum(1).mean(),
        **dict(zip(("lit", "plate", "emergency", "display"), flag_losses, strict=True)),
        "direction": 2
        * compute_masked_class_loss(details[:, reader_head.DETAIL_DIRECTION], targets[:, _DIRECTION]).mean(),
        "orientation": (
            compute_masked_class_loss(orientation_logits + prior, orientations) + 0.3 * uniform_loss
        ).mean(),
    }


class _ExportedHead(nn.Module):
    def __init__(self, head: ReaderHead) -> None:
        super().__init__()
        self.head = head

    def forward(self, *backbone_tensors: Tensor) -> tuple[Tensor, Tensor]:
        outputs: tuple[Tensor, Tensor] = self.head(reader_head.compute_features(*backbone_tensors))
        return outputs


def _export_reader(backbone: onnx.ModelProto, head: ReaderHead, path: Path) -> None:
    shapes = [(48, 48, 3), (96, 12, 12), (160, 6, 6), (320,), (int(head.backbone_indices.max()) + 1,), (4,)]
    inputs = {
        name: torch.zeros(2, *shape, dtype=torch.uint8 if len(shape) == 3 else torch.float32)
        for name, shape in zip(BACKBONE_TENSORS, shapes, strict=True)
    }
    optimization.export_onnx(_ExportedHead(head).eval(), inputs, ["all_logits", "all_details"], [0], path, {})
    head_graph = onnx.compose.add_prefix_graph(onnx.load(path).graph, "head/", rename_inputs=False)
    backbone.graph.node.extend(head_graph.node)
    backbone.graph.initializer.extend(head_graph.initializer)
    del backbone.graph.output[:]
    backbone.graph.output.extend(head_graph.output)
    onnx.helper.set_model_props(
        backbone, {"labels": ",".join(labels.VOCABULARY), "format": optimization.NETWORK_FORMAT}
    )
    onnx.save(backbone, path)


def main() -> None:
    args = optimization.parse_arguments(__doc__, steps=1000)
    backbone = onnx.load(args.work / "backbone.int8.onnx")
    cache = args.work / "reader_features.pt"
    if not cache.exists():
        real = dataset.load_real_samples(args.real)
        sources = [
            ([sample for sample in real if sample.is_validation], _VALIDATION_CROP_COUNT),
            ([sample for sample in real if not sample.is_validation], _REAL_CROP_COUNT),
            (dataset.load_rendered_samples(args.rendered), _RENDERED_CROP_COUNT),
        ]
        parts = [_compute_examples(backbone, train_reader.extract_patches(samples), n) for samples, n in sources]
        torch.save([torch.cat(column) for column in zip(*parts, strict=True)], cache)
    examples = torch.load(cache, mmap=True)
    model = ReaderHead({entry.key: entry.value for entry in backbone.metadata_props}["labels"].split(","))

    def compute_batch_loss(rng: random.Random) -> Tensor:
        indices = torch.tensor(rng.sample(range(_VALIDATION_CROP_COUNT, len(examples[0])), _BATCH_SIZE))
        losses = _compute_losses(model, [column.index_select(0, indices) for column in examples])
        return torch.stack(list(losses.values())).sum()

    def format_metrics() -> str:
        losses = _compute_losses(model, [column[:_VALIDATION_CROP_COUNT] for column in examples])
        return "validation " + ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items())

    checkpoint = args.work / "reader_head.pt"
    optimization.train_model(model, compute_batch_loss, args.steps, checkpoint, 2e-3, format_metrics, use_muon=True)
    _export_reader(backbone, model, args.work / "reader.onnx")


if __name__ == "__main__":
    main()
