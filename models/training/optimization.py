"""What the training scripts share: layers, the training loop, colour jitter and export."""

import argparse
import math
import random
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from dataset import Array

NETWORK_FORMAT = "2"  # Identifies the inputs and outputs that server/panel/ expects.
_WEIGHT_DECAY = 0.08


def parse_arguments(description: str | None, steps: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--real", type=Path, required=True, help="COCO directory of training photos")
    parser.add_argument("--rendered", type=Path, required=True, help="directory from render_panels.py")
    parser.add_argument("--work", type=Path, required=True, help="directory for checkpoints and ONNX files")
    parser.add_argument("--steps", type=int, default=steps)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    return args


def make_convolution(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)
    )


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(make_convolution(channels, channels), make_convolution(channels, channels)[:2])

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.body(x))


def jitter_color(image: Array, rng: random.Random) -> Array:
    """Changes gamma, gain, white balance and saturation."""
    gain = rng.uniform(0.25, 0.6) if rng.random() < 0.12 else rng.uniform(0.7, 1.3)
    ramp = (np.arange(256) / 255) ** math.exp(rng.gauss(0, 0.25)) * gain + rng.uniform(-0.03, 0.12)
    table = np.clip(ramp[:, None, None] * [255 * rng.gauss(1, 0.06) for _ in range(3)], 0, 255).astype(np.uint8)
    saturation = rng.uniform(0.3, 1.3)
    return np.asarray(cv2.transform(cv2.LUT(image, table), np.eye(3) * saturation + (1 - saturation) / 3))


def compute_masked_binary_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Returns the cross entropy of each element, or 0 where the target is NaN."""
    losses = functional.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none")
    return losses * ~targets.isnan()


def compute_masked_class_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Returns the cross entropy over the last axis, or 0 where the target is NaN or negative."""
    true = logits.log_softmax(-1).gather(-1, targets.nan_to_num().clamp(min=0).long()[..., None])[..., 0]
    return -true * (targets >= 0)


def _orthogonalize(matrix: Tensor) -> Tensor:
    """The Newton-Schulz iteration of Muon (Jordan et al. 2024), in float32, which every processor has."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def _apply_muon_update(parameter: Tensor, momentum: Tensor, rate: float) -> None:
    """The update is scaled to the size of AdamW's."""
    assert parameter.grad is not None
    update = _orthogonalize(parameter.grad.lerp(momentum.lerp_(parameter.grad, 0.05), 0.95))
    parameter.data.mul_(1 - rate * _WEIGHT_DECAY).add_(update, alpha=-0.2 * rate * max(update.shape) ** 0.5)


def train_model(
    model: nn.Module,
    compute_batch_loss: Callable[[random.Random], Tensor],
    steps: int,
    checkpoint: Path,
    rate: float,
    format_metrics: Callable[[], str] = str,
    use_muon: bool = False,
) -> None:
    """Trains with AdamW, resuming from `checkpoint`. The rate holds, then falls over the last 60%.

    With `use_muon`, hidden weight matrices use Muon instead, which needs fewer steps.
    """
    model.train()
    momenta = {p: torch.zeros_like(p) for p in model.parameters() if use_muon and p.ndim == 2 and min(p.shape) >= 32}
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1 and p not in momenta], "weight_decay": _WEIGHT_DECAY},
        {"params": [p for p in model.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        first = saved["step"]
    started, total = time.monotonic(), 0.0
    for step in range(first + 1, steps + 1):
        step_rate = rate * min(step / min(200, 0.1 * steps), 1, (steps - step + 20) / (0.6 * steps))
        for group in optimizer.param_groups:
            group["lr"] = step_rate
        loss = compute_batch_loss(random.Random(step))
        model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5)
        optimizer.step()
        for parameter, momentum in momenta.items():
            _apply_muon_update(parameter, momentum, step_rate)
        total += loss.item()
        if step % 500 == 0 or step == steps:
            torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step}, checkpoint)
            model.eval()
            with torch.no_grad():
                print(
                    f"step {step} loss {total / 500:.3f} {time.monotonic() - started:.0f} s {format_metrics()}",
                    flush=True,
                )
            model.train()
            total = 0
    model.eval()


def export_onnx(
    model: nn.Module,
    inputs: dict[str, Tensor],
    outputs: list[str],
    free_axes: list[int],
    path: Path,
    metadata: dict[str, str],
) -> None:
    axes = {name: {axis: f"axis{axis}" for axis in free_axes} for name in inputs}
    torch.onnx.export(
        model,
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    graph = onnx.load(path)
    onnx.helper.set_model_props(graph, metadata | {"format": NETWORK_FORMAT})
    onnx.save(graph, path)
