"""Drawing primitives on float BGR canvases and alpha masks."""

import random

import cv2
import numpy as np

from dataset import Array


def make_color(blue: float, green: float, red: float) -> Array:
    return np.array([blue, green, red], np.float32)


def sample_color(rng: random.Random, low: float = 15, high: float = 240) -> Array:
    """Returns a mostly gray color whose mean lies between `low` and `high`."""
    tint = rng.choice([3, 3, 3, 8, 8, 35])
    return np.clip(rng.uniform(low, high) + make_color(*(rng.gauss(0, tint) for _ in range(3))), 0, 255)


def sample_text_color(background: Array, rng: random.Random) -> Array:
    brightness = float(background.mean())
    if abs(brightness - 110) > 50 and rng.random() < 0.12:
        return make_color(*rng.choice([(30, 20, 190), (30, 20, 130), (50, 140, 30), (170, 70, 20)]))
    if brightness > rng.uniform(90, 150):
        return sample_color(rng, 0, brightness - 50)
    return sample_color(rng, brightness + 60, 255)


def sample_noise(rng: random.Random, row_count: int, column_count: int, size: tuple[int, int]) -> Array:
    """Returns unit Gaussian noise on a coarse grid, interpolated to [height, width, 1]."""
    coarse = np.random.default_rng(rng.getrandbits(32)).standard_normal((row_count, column_count), np.float32)
    return np.asarray(cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC))[..., None]


def blend_mask(canvas: Array, mask: Array, x: float, y: float, color: Array, relief: float = 0) -> None:
    """Blends `color` (one value, or an image of the mask's size) through `mask`, centered on (x, y).

    `relief` is added to the upper edge and subtracted from the lower one.
    """
    shift = max(1, min(mask.shape) // 30)
    border = (2 * shift,) * 4
    mask = np.asarray(cv2.copyMakeBorder(mask, *border, cv2.BORDER_CONSTANT))
    top, left = round(y - mask.shape[0] / 2), round(x - mask.shape[1] / 2)
    region = canvas[max(top, 0) : max(top + mask.shape[0], 0), max(left, 0) : max(left + mask.shape[1], 0)]
    if region.size == 0:
        return
    visible = np.s_[max(-top, 0) : max(-top, 0) + region.shape[0], max(-left, 0) : max(-left, 0) + region.shape[1]]
    if color.ndim == 3:
        color = np.asarray(cv2.copyMakeBorder(color, *border, cv2.BORDER_REPLICATE))[visible]
    region += mask[visible][..., None] * (color - region)
    if relief:
        region += (relief * (mask - np.roll(mask, (2 * shift, shift), (0, 1))))[visible][..., None]


def make_rounded_rectangle(width: float, height: float, roundness: float) -> Array:
    """Returns a mask. `roundness` 1 gives a circle or a stadium."""
    width, height = max(width, 1), max(height, 1)
    radius = max(0.6, roundness * min(width, height) / 2)
    xs = np.abs(np.arange(int(width) + 2, dtype=np.float32) - (int(width) + 1) / 2) - width / 2 + radius
    ys = np.abs(np.arange(int(height) + 2, dtype=np.float32) - (int(height) + 1) / 2) - height / 2 + radius
    distance = np.hypot(np.maximum(xs, 0)[None], np.maximum(ys, 0)[:, None]) - radius
    return np.asarray(np.clip(0.5 - distance, 0, 1), np.float32)


def make_metal_shading(shape: tuple[int, ...], color: Array, strength: float, phase: float, lobe_count: int) -> Array:
    """Returns `color` with the angular highlights of turned metal, or a linear gradient if `lobe_count` is 0."""
    ys, xs = (np.linspace(-1, 1, n, dtype=np.float32) for n in shape)
    if lobe_count:
        wave = np.cos(lobe_count * np.arctan2(ys[:, None], xs) + phase)
    else:
        wave = ys[:, None] * np.cos(phase) + xs * np.sin(phase)
    return np.asarray(color + strength * wave[..., None], np.float32)


def blur_mask(mask: Array, sigma: float) -> Array:
    margin = int(2 * sigma) + 1
    padded = cv2.copyMakeBorder(mask, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    return np.asarray(cv2.GaussianBlur(padded, (0, 0), sigma))


def resize_to_fit(mask: Array, max_width: float, height: float, aspect_scale: float = 1) -> Array:
    width = mask.shape[1] * height / mask.shape[0] * aspect_scale
    height *= min(1, 1.35 * max_width / width)
    size = (max(2, int(min(width, max_width))), max(2, int(height)))
    return np.asarray(cv2.resize(mask, size, interpolation=cv2.INTER_AREA if size[1] < len(mask) else cv2.INTER_LINEAR))


def make_centered_box(x: float, y: float, width: float, height: float) -> list[float]:
    return [x - width / 2, y - height / 2, width, height]
