"""Trains the reader's backbone, which names one button and says where to press it and whether it is lit."""

import math
import random
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

import dataset
import labels
import optimization
from dataset import Annotation, Array, Sample
from optimization import Residual, make_convolution

SIDE = 48  # A crop's side in pixels.
MARGIN = 1.12  # A crop's side in box sides.
_MIRRORED = ("open", "close", "alarm", "up", "down", "key", "", "none")
Patch = tuple[Array, Annotation]


class Reader(nn.Module):
    """Takes BGR bytes as [n, 48, 48, 3].

    Gives a logit for each label, and four details: the press point as an offset from the crop's
    center in box sides, and logits for "lit" and for "a plate that stands apart".
    """

    parts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            make_convolution(3, 16),
            make_convolution(16, 48, 2),
            Residual(48),
            make_convolution(48, 96, 2),
            Residual(96),
            make_convolution(96, 160, 2),
            Residual(160),
            make_convolution(160, 64, kernel=1),
        )
        self.neck = nn.Sequential(
            nn.Flatten(), nn.Dropout(0.15), nn.Linear(64 * 36, 320, bias=False), nn.BatchNorm1d(320), nn.ReLU()
        )
        names = sorted({part for label in labels.VOCABULARY for part in labels.split_label(label)})
        self.register_buffer(
            "parts",
            torch.tensor(
                [[float(labels.split_label(label).count(name)) for label in labels.VOCABULARY] for name in names]
            ),
        )
        self.features = nn.Linear(320, len(names))
        self.prior = nn.Parameter(torch.zeros(len(labels.VOCABULARY)))
        self.details = nn.Linear(320, 4)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        x = crops.float()
        x = x - x.mean((1, 2, 3), keepdim=True)
        x = x / ((x * x).mean((1, 2, 3), keepdim=True).sqrt() + 4)
        hidden = self.neck(self.body(x.permute(0, 3, 1, 2)))
        return self.features(hidden) @ self.parts + self.prior, self.details(hidden)


def extract_patch(pixels: Array, annotation: Annotation) -> Patch:
    """Cuts out an annotation with its surroundings, no larger than a crop needs."""
    x, y, w, h = annotation.box
    left, top = max(0, int(x - w / 2)), max(0, int(y - h / 2))
    patch = pixels[top : int(y + 1.5 * h) + 1, left : int(x + 1.5 * w) + 1]
    size = [max(1, round(n * min(1, 52 / side))) for n, side in ((patch.shape[1], w), (patch.shape[0], h))]
    sx, sy = size[0] / patch.shape[1], size[1] / patch.shape[0]
    press = annotation.press and [(annotation.press[0] - left) * sx, (annotation.press[1] - top) * sy]
    return cv2.resize(patch, size, interpolation=cv2.INTER_AREA), replace(
        annotation, box=[(x - left) * sx, (y - top) * sy, w * sx, h * sy], press=press
    )


def _sample_background_boxes(sample: Sample, pixels: Array, rng: random.Random) -> list[Annotation]:
    """Draws two busy boxes that touch no annotation."""
    boxes = []
    for _ in range(12):
        w = rng.randint(10, 50)
        h = int(w * rng.uniform(0.7, 1.4))
        x, y = rng.randrange(pixels.shape[1] - w), rng.randrange(max(1, pixels.shape[0] - h))
        if not any(
            x < m.box[0] + m.box[2] and m.box[0] < x + w and y < m.box[1] + m.box[3] and m.box[1] < y + h
            for m in sample.annotations
        ):
            boxes.append((pixels[y : y + h, x : x + w, 1].std(), [float(x), y, w, h]))
    return [Annotation(box, "none", emergency=False) for _, box in sorted(boxes)[-2:]]


def extract_patches(source: list[Sample]) -> list[Patch]:
    rng = random.Random(0)
    found = []
    for sample in source:
        pixels = sample.read_image()
        annotations = [
            replace(a, label="") if a.is_blank else a
            for a in sample.annotations
            if a.label != "?" and min(a.box[2:]) > 3
        ]
        found += [
            extract_patch(pixels, annotation)
            for annotation in annotations + _sample_background_boxes(sample, pixels, rng)[: rng.choice([0, 1, 2])]
        ]
    return found


def sample_crop(patch: Patch, rng: random.Random | None) -> tuple[Array, list[float]]:
    """Returns a crop, augmented if there is an `rng`, and its four details with NaN where unknown."""
    pixels, annotation = patch
    x, y, w, h = annotation.box
    linear, center = np.diag([w, h]) * MARGIN / SIDE, np.array([x + w / 2, y + h / 2])
    if rng:
        flip = -1 if annotation.label in _MIRRORED and rng.random() < 0.3 else 1
        turn = cv2.getRotationMatrix2D((0, 0), rng.gauss(0, 5), math.exp(rng.gauss(0, 0.09)))[:, :2]
        linear = linear @ turn @ [[flip * rng.gauss(1, 0.07), rng.gauss(0, 0.05)], [rng.gauss(0, 0.1), 1]]
        center += [rng.gauss(0, 0.05) * w, rng.gauss(0, 0.05) * h]
    shift = center - 0.5 - linear @ np.full(2, (SIDE - 1) / 2)
    crop = cv2.warpAffine(
        pixels,
        np.c_[linear, shift],
        (SIDE, SIDE),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    if rng:
        if min(w, h) > 22 and rng.random() < 0.35:
            small = cv2.resize(crop, (rng.randint(16, 34), rng.randint(16, 34)), interpolation=cv2.INTER_AREA)
            jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(55, 90)])[1]
            crop = cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), (SIDE, SIDE))
        crop = optimization.jitter_color(crop, rng)
        if annotation.category == dataset.BUTTON and annotation.label[:1].isdigit() and rng.random() < 0.1:
            crop, annotation = 255 - crop, replace(annotation, lit=None)
    press = (
        np.linalg.solve(linear, annotation.press - center) * MARGIN / SIDE if annotation.press else (math.nan, math.nan)
    )
    return crop, [*press, *(math.nan if flag is None else float(flag) for flag in (annotation.lit, annotation.plate))]


def _make_batch(selected: list[Patch], rng: random.Random | None) -> tuple[Tensor, Tensor, Tensor]:
    crops, details = zip(*(sample_crop(patch, rng) for patch in selected), strict=True)
    classes = [labels.get_label_index(annotation.label) for _, annotation in selected]
    return torch.from_numpy(np.stack(crops)), torch.tensor(classes), torch.tensor(details, dtype=torch.float32)


def main() -> None:
    args = optimization.parse_arguments(__doc__, steps=43500)
    source = dataset.load_real_samples(args.real)
    real, rendered = (
        extract_patches([p for p in source if not p.is_validation]),
        extract_patches(dataset.load_rendered_samples(args.rendered)),
    )
    held_crops, held_classes, _ = _make_batch(extract_patches([p for p in source if p.is_validation]), None)
    model = Reader().to(memory_format=torch.channels_last)

    def compute_batch_loss(rng: random.Random) -> Tensor:
        crops, classes, truth = _make_batch(rng.sample(real, 40) + rng.sample(rendered, 56), rng)
        with torch.autocast("cpu"):
            logits, details = model(crops)
        known, truth, details = ~truth.isnan(), truth.nan_to_num(), details.float()
        press = (details[:, :2] - truth[:, :2]).abs() * known[:, :2]
        flags = (
            functional.binary_cross_entropy_with_logits(details[:, 2:], truth[:, 2:], reduction="none") * known[:, 2:]
        )
        return (
            functional.cross_entropy(logits.float(), classes, label_smoothing=0.02)
            + 6 * press.mean()
            + 2 * flags.mean()
        )

    def format_metrics() -> str:
        named = held_classes < labels.INDEX[""]
        read = model(held_crops[named])[0].argmax(1) == held_classes[named]
        return f"held-out named crops read: {read.float().mean():.3f}"

    optimization.train_model(model, compute_batch_loss, args.steps, args.work / "backbone.pt", 1.5e-3, format_metrics)
    optimization.export_onnx(
        model,
        {"crops": held_crops[:2]},
        ["logits", "details"],
        [0],
        args.work / "backbone.onnx",
        {"labels": ",".join(labels.VOCABULARY)},
    )


if __name__ == "__main__":
    main()
