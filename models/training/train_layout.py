"""Trains the layout network on the outputs of the detector and the reader.

The reader has memorized the real training images, so its errors on them are too few. Those images are therefore
degraded, and the reader's outputs for their floors are often replaced by out-of-sample ones. The network also learns
from rendered images, on which the backbone never trained, and last from the validation images.
"""

import math
import random
from collections import defaultdict
from pathlib import Path

import torch
from torch import Tensor, nn

import dataset
import labels
import optimization
from layout_examples import (
    TARGET_BUTTON,
    TARGET_CLASS,
    TARGET_EMERGENCY,
    TARGET_KIND,
    TARGET_LIT,
    TARGET_PLATE,
    View,
    ViewMaker,
)
from layout_network import Layout, LayoutOutput, resolve_plates
from optimization import compute_masked_binary_loss, compute_masked_class_loss

_BATCH_SIZE = 8  # Views.
_TYPICAL_BOX_COUNT = 12  # Of a view; scales the loss.
_SUBSTITUTION_PROBABILITY = 0.5  # Of a memorized view.


def _make_views(work_directory: Path, real_directory: Path, rendered_directory: Path) -> dict[str, list[View]]:
    """Each source of views is cached in `work_directory`."""
    real, maker = dataset.load_real_samples(real_directory), ViewMaker(work_directory)
    validation = [sample for sample in real if sample.is_validation]
    memorized = [sample for sample in real if not sample.is_validation]
    plates = [sample for sample in memorized if any(annotation.plate for annotation in sample.annotations)]
    sources = {
        "validation": (validation, False, 1.0),
        "unseen": (3 * validation, True, 1.0),
        "memorized": (2 * memorized + 3 * plates, True, 0.6),
        "rendered": (dataset.load_rendered_samples(rendered_directory), False, 0.7),
    }
    views = {}
    for name, arguments in sources.items():
        cache = work_directory / f"views-{name}.pt"
        if not cache.exists():
            torch.save([tuple(view) for view in maker.make_views(*arguments)], cache)
        views[name] = [View(*view) for view in torch.load(cache)]
    return views


class OutputBank:
    """The reader's outputs for floor buttons that it never trained on, by true label and box size."""

    def __init__(self, views: list[View]) -> None:
        self._outputs: dict[int, list[tuple[float, Tensor]]] = defaultdict(list)
        for view in views:
            for i, label_index, side in self._list_floors(view):
                self._outputs[label_index].append((side, view.probabilities[i]))

    @staticmethod
    def _list_floors(view: View) -> list[tuple[int, int, float]]:
        rows = zip(view.targets[:, TARGET_CLASS].tolist(), view.boxes[:, 2:4].amin(1).tolist(), strict=True)
        return [(i, int(label), side) for i, (label, side) in enumerate(rows) if 0 <= label < len(labels.FLOORS)]

    def substitute_outputs(self, view: View, rng: random.Random) -> View:
        probabilities = view.probabilities.clone()
        for i, label_index, side in self._list_floors(view):
            if outputs := self._outputs[label_index]:
                probabilities[i] = min((abs(s - side), k, p) for k, (s, p) in enumerate(rng.choices(outputs, k=6)))[2]
        return view._replace(probabilities=probabilities)


def _run_layout(model: Layout, rows: list[list[View]]) -> tuple[LayoutOutput, Tensor]:
    """Returns the output and the targets, whose button indices are relative to the row. Short rows are padded."""
    length = max(sum(len(view.boxes) for view in row) for row in rows)
    padding = View(*(column[:1] for column in rows[0][0]))._replace(targets=torch.full((1, TARGET_LIT + 1), math.nan))
    views = [view for row in rows for view in row + [padding] * (length - sum(len(v.boxes) for v in row))]
    boxes, probabilities, details, targets = (
        torch.cat(column).unflatten(0, (len(rows), length)) for column in zip(*views, strict=True)
    )
    counts = torch.tensor([len(view.boxes) for view in views])
    first_indices = ((counts.cumsum(0) - counts) % length).repeat_interleave(counts).reshape(len(rows), length)
    targets[..., TARGET_BUTTON] += first_indices * (targets[..., TARGET_BUTTON] >= 0)
    return model(boxes, probabilities, details, first_indices), targets


def _compute_losses(output: LayoutOutput, targets: Tensor) -> dict[str, Tensor]:
    """Returns each task's summed negative log likelihood."""
    classes, is_plate, buttons = targets[..., TARGET_CLASS], targets[..., TARGET_PLATE], targets[..., TARGET_BUTTON]
    # Of an unreadable button, all that is known is that it is one.
    is_button = 1.0001 - output.label_logits.softmax(2)[..., labels.INDEX["none"]]
    unreadable = -is_button.log() * (classes == labels.UNREADABLE)
    is_own_button = (output.adjacency * (buttons[..., None, None] == torch.arange(buttons.shape[1]))).sum(3) > 0
    plate_roles = torch.cat([~is_own_button.any(2, keepdim=True), is_own_button], 2) | buttons.isnan()[..., None]
    allowed_roles = torch.cat(
        [(is_plate != 1)[..., None], plate_roles & (is_plate == 1)[..., None] | is_plate.isnan()[..., None]], 2
    )
    return {
        "label": (compute_masked_class_loss(output.label_logits, classes) + unreadable).sum(),
        "role": -((output.role_logits.softmax(2) * allowed_roles).sum(2) + 1e-7).log().sum(),
        "kind": 0.5 * compute_masked_class_loss(output.kind_logits, targets[..., TARGET_KIND]).sum(),
        "emergency": 0.5 * compute_masked_binary_loss(output.emergency_logits, targets[..., TARGET_EMERGENCY]).sum(),
        "lit": 0.5 * compute_masked_binary_loss(output.lit_logits, targets[..., TARGET_LIT]).sum(),
    }


def _pack_rows(views: list[View]) -> list[list[View]]:
    """Packs `views` by first fit, longest first, into rows as long as the longest."""
    views = sorted(views, key=lambda view: -len(view.boxes))
    rows: list[list[View]] = []
    for view in views:
        row = next((r for r in rows if sum(len(v.boxes) for v in [*r, view]) <= len(views[0].boxes)), None)
        if row is None:
            rows.append(row := [])
        row.append(view)
    return rows


def format_metrics(model: Layout, views: list[View]) -> str:
    losses: dict[str, float] = defaultdict(float)
    correct_alone, correct_together, named_count = 0, 0, 0
    for view in views:
        output, targets = _run_layout(model, [[view]])
        for name, loss in _compute_losses(output, targets).items():
            losses[name] += loss.item() / sum(len(v.boxes) for v in views)
        classes = view.targets[:, TARGET_CLASS]
        is_named = (classes >= 0) & (classes < labels.INDEX[""])
        named_count += int(is_named.sum())
        correct_alone += int((view.probabilities.argmax(1) == classes)[is_named].sum())
        correct_together += int((output.label_logits[0].argmax(1) == classes)[is_named].sum())
    summary = ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items())
    return f"{summary}; read alone {correct_alone / named_count:.3f}, together {correct_together / named_count:.3f}"


class _ExportedLayout(nn.Module):
    """Takes one image's boxes. Gives probabilities: of labels; of plate links; of plate, emergency, lit and kinds."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout

    def forward(self, boxes: Tensor, probabilities: Tensor, details: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        output = self.layout(boxes[None], probabilities[None], details[None], torch.zeros_like(boxes[None, :, 0]))
        label_probabilities, plate, links = resolve_plates(output)
        flags = torch.stack([plate, output.emergency_logits.sigmoid(), output.lit_logits.sigmoid()], 2)
        return label_probabilities, links, torch.cat([flags, output.kind_logits.softmax(2)], 2)


def export_layout(model: Layout, view: View, path: Path) -> None:
    inputs = {"boxes": view.boxes, "probabilities": view.probabilities, "details": view.details}
    optimization.export_onnx(_ExportedLayout(model).eval(), inputs, ["labels", "links", "flags"], [0], path, {})


def train_stage(
    model: Layout, views: dict[str, list[View]], shares: dict[str, float], steps: int, rate: float, checkpoint: Path
) -> None:
    """Draws from each source of `views` in proportion to its element of `shares`."""
    bank = OutputBank([view for name in shares if name != "memorized" for view in views[name]])

    def sample_view(rng: random.Random) -> View:
        name = rng.choices(list(shares), list(shares.values()))[0]
        view = rng.choice(views[name])
        substitutes = name == "memorized" and rng.random() < _SUBSTITUTION_PROBABILITY
        return bank.substitute_outputs(view, rng) if substitutes else view

    def compute_batch_loss(rng: random.Random) -> Tensor:
        losses = _compute_losses(*_run_layout(model, _pack_rows([sample_view(rng) for _ in range(_BATCH_SIZE)])))
        return torch.stack(list(losses.values())).sum() / (_BATCH_SIZE * _TYPICAL_BOX_COUNT)

    def format_validation_metrics() -> str:
        return "validation " + format_metrics(model, views["validation"])

    optimization.train_model(
        model, compute_batch_loss, steps, checkpoint, rate, format_validation_metrics, use_muon=True
    )


def main() -> None:
    args = optimization.parse_arguments(__doc__, steps=4000)
    views, model = _make_views(args.work, args.real, args.rendered), Layout()
    example = max(views["validation"], key=lambda view: len(view.boxes))
    train_stage(model, views, {"memorized": 0.55, "rendered": 0.45}, args.steps, 3e-3, args.work / "layout-0.pt")
    export_layout(model, example, args.work / "layout-for-validation.onnx")
    shares = {"memorized": 0.3, "rendered": 0.35, "unseen": 0.28, "validation": 0.07}
    train_stage(model, views, shares, args.steps // 10, 7e-4, args.work / "layout-1.pt")
    export_layout(model, example, args.work / "layout.onnx")


if __name__ == "__main__":
    main()
