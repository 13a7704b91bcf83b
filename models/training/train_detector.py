"""Trains the detector: a heat map of centers, with a box at each cell of an 8-pixel grid."""

import math
import random

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

import dataset
import optimization
from dataset import Array, Sample
from optimization import Residual, make_convolution

STRIDE = 8
CROP = 224
BATCH = 16


class Detector(nn.Module):
    """Takes BGR bytes as [1, rows, columns, 3], with sides that are multiples of 32.

    Gives [1, 7, rows / 8, columns / 8]: logits for button, keyhole and display, then the box's
    center as an offset from the cell's, and the logarithms of its width and height, in cells.
    """

    def __init__(self) -> None:
        super().__init__()
        self.to8 = nn.Sequential(
            make_convolution(3, 16, 2),
            make_convolution(16, 32, 2),
            make_convolution(32, 32),
            make_convolution(32, 64, 2),
            Residual(64),
        )
        self.to16 = nn.Sequential(make_convolution(64, 96, 2), Residual(96))
        self.to32 = nn.Sequential(make_convolution(96, 128, 2), Residual(128), make_convolution(128, 96, kernel=1))
        self.up16 = make_convolution(96, 64)
        self.up8 = nn.Sequential(make_convolution(64, 64), make_convolution(64, 48))
        self.head = nn.Conv2d(48, 7, 1)
        self.head.bias = nn.Parameter(torch.tensor([-4.0, -4, -4, 0, 0, 1, 1]))

    def forward(self, image: Tensor) -> Tensor:
        at8 = self.to8((image.float().permute(0, 3, 1, 2) - 115) / 64)
        at16 = self.to16(at8)
        at16 = self.up16(at16 + functional.interpolate(self.to32(at16), scale_factor=2.0))
        out: Tensor = self.head(self.up8(at8 + functional.interpolate(at16, scale_factor=2.0)))
        return out


def _sample_crop(sample: Sample, pixels: Array, rng: random.Random) -> tuple[Array, Array, Array, Array]:
    """Returns an augmented crop, its heat maps, and each cell's box with that box's weight."""
    scale, stretch = math.exp(rng.gauss(0.05, 0.3)), math.exp(rng.gauss(0, 0.19))
    center = np.array([rng.uniform(0.1, 0.9) * pixels.shape[1], rng.uniform(0.1, 0.9) * pixels.shape[0]])
    if sample.annotations and rng.random() < 0.75:
        x, y, w, h = rng.choice(sample.annotations).box
        center = np.array([x + w / 2 + rng.uniform(-70, 70) / scale, y + h / 2 + rng.uniform(-70, 70) / scale])
    flip = rng.choice([1, 1, 1, -1])
    linear = cv2.getRotationMatrix2D((0, 0), rng.gauss(0, 4), scale)[:, :2] @ [
        [flip * stretch, 0],
        [rng.gauss(0, 0.1), 1 / stretch],
    ]
    shift = CROP / 2 - linear @ center
    crop = cv2.warpAffine(
        pixels, np.c_[linear, shift + linear.sum(1) / 2 - 0.5], (CROP, CROP), borderValue=(115, 115, 115)
    )
    cells = CROP // STRIDE
    heat, boxes, weights = (np.zeros((n, cells, cells), np.float32) for n in (3, 4, 1))
    grid = np.arange(cells) + 0.5
    for annotation in sorted(sample.annotations, key=lambda m: -m.box[2] * m.box[3]):
        x, y, w, h = annotation.box
        cx, cy = (linear @ [x + w / 2, y + h / 2] + shift) / STRIDE
        if not (0 <= cx < cells and 0 <= cy < cells):
            continue
        w, h = (np.hypot(*(linear * [w, h]).T) * 0.7 + np.abs(linear) @ [w, h] * 0.3) / STRIDE
        gaussian = (
            np.exp(-((grid - cx) ** 2) / (2 * max(w / 6, 0.4) ** 2))[None]
            * np.exp(-((grid - cy) ** 2) / (2 * max(h / 6, 0.4) ** 2))[:, None]
        )
        gaussian /= gaussian.max()
        np.maximum(heat[annotation.category], gaussian, out=heat[annotation.category])
        near = gaussian > 0.25
        boxes[:, near] = np.array([[cx], [cy], [w], [h]])
        weights[0, near] = gaussian[near] / gaussian[near].sum()
    return optimization.jitter_color(crop, rng), heat, boxes, weights


def _compute_loss(out: Tensor, heat: Tensor, boxes: Tensor, weights: Tensor) -> Tensor:
    """Quality focal loss on the heat maps (Li et al. 2020), and L1 on boxes relative to their size."""
    logits = out[:, :3]
    focal = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none") * (logits.sigmoid() - heat) ** 2
    grid = torch.arange(out.shape[-1]) + 0.5
    centers = out[:, 3:5] + torch.stack(torch.meshgrid(grid, grid, indexing="xy"))
    sizes = boxes[:, 2:].clamp(min=0.5)
    errors = 2 * (centers - boxes[:, :2]).abs() / sizes + (out[:, 5:] - sizes.log()).abs()
    return (2 * focal.sum() + (errors * weights).sum()) / (weights.sum() + 10)


def main() -> None:
    args = optimization.parse_arguments(__doc__, steps=27000)
    real = [(p, p.read_image()) for p in dataset.load_real_samples(args.real) if not p.is_validation]
    rendered = dataset.load_rendered_samples(args.rendered)
    model = Detector().to(memory_format=torch.channels_last)

    def compute_batch_loss(rng: random.Random) -> Tensor:
        selected = rng.sample(real, BATCH - 3) + [(p, p.read_image()) for p in rng.sample(rendered, 3)]
        crops, *truth = (
            torch.from_numpy(np.stack(part)) for part in zip(*(_sample_crop(*c, rng) for c in selected), strict=True)
        )
        with torch.autocast("cpu"):
            out = model(crops)
        return _compute_loss(out.float(), *truth)

    optimization.train_model(model, compute_batch_loss, args.steps, args.work / "detector.pt", 3e-3)
    optimization.export_onnx(
        model,
        {"image": torch.zeros(1, 64, 64, 3, dtype=torch.uint8)},
        ["cells"],
        [1, 2],
        args.work / "detector.onnx",
        {},
    )


if __name__ == "__main__":
    main()
