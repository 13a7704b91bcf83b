"""Renders images of panels with exact annotations. Backgrounds include button-free regions of the real images."""

import argparse
import functools
import json
import math
import multiprocessing
import random
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import dataset
import glyphs
from dataset import CAR, DESTINATION, DISPLAY, IMAGE_SIDE, NOT_LIFT, Annotation, Array, Sample
from drawing import blend_mask, make_rounded_rectangle, resize_to_fit, sample_color, sample_noise
from render_faceplates import Faceplate, render_car_panel, render_hall_station, render_keypad, render_lantern

_IMAGE_SIZE = (IMAGE_SIDE, IMAGE_SIDE)
_SCENE_WEIGHTS = {"car": 50, "hall": 22, "lantern": 8, "device": 13, "destination": 2, "car keypad": 1, "empty": 4}


@functools.cache
def _load_real_samples(directory: Path) -> list[Sample]:
    return dataset.load_real_samples(directory)


def _sample_real_texture(rng: random.Random, samples: list[Sample]) -> Array:
    """Returns a region of a real image that contains no annotation, enlarged to the image size."""
    while True:
        sample = rng.choice(samples)
        width, height = rng.randint(70, 220), rng.randint(120, IMAGE_SIDE)
        x, y = rng.randint(0, IMAGE_SIDE - width), rng.randint(0, IMAGE_SIDE - height)
        boxes = [annotation.box for annotation in sample.annotations]
        if not any(
            x < bx + bw + 8 and bx - 8 < x + width and y < by + bh + 8 and by - 8 < y + height
            for bx, by, bw, bh in boxes
        ):
            region = sample.read_image()[y : y + height, x : x + width]
            region = np.hstack([region, region[:, ::-1]]) if rng.random() < 0.5 else region
            return np.asarray(cv2.resize(region, _IMAGE_SIZE), np.float32)


def _render_background(rng: random.Random, samples: list[Sample], clutter_count: int) -> Array:
    """Draws a wall with clutter that is no button: tiles, frames, lamps, switches, icons and lettering."""
    if rng.random() < 0.65:
        canvas = _sample_real_texture(rng, samples)
    else:
        grain = rng.choice([3, 12, 60, 150])
        canvas = sample_color(rng, 15, 255) + sample_noise(rng, grain, grain, _IMAGE_SIZE) * rng.uniform(0, 25)
    for _ in range(clutter_count):
        width, height = (4 + 160 * rng.random() ** 2 for _ in range(2))
        x, y, color = rng.uniform(0, IMAGE_SIDE), rng.uniform(0, IMAGE_SIDE), sample_color(rng, 0, 255)
        choice = rng.random()
        if choice < 0.2:
            mask = resize_to_fit(glyphs.render_random_text(rng, rng.randint(1, 3)), 200, rng.uniform(8, 40))
        elif choice < 0.27:
            mask = resize_to_fit(glyphs.render_random_icon(rng), 200, rng.uniform(10, 60))
        elif choice < 0.32:  # A light switch.
            side, color = rng.uniform(10, 50), sample_color(rng, 180, 250)
            blend_mask(canvas, make_rounded_rectangle(side, side * rng.uniform(1, 1.6), 0.1), x, y, color, 25)
            blend_mask(
                canvas, make_rounded_rectangle(side * rng.uniform(0.15, 0.5), side * 0.6, 0.1), x, y, color * 0.95, 40
            )
            continue
        else:
            mask = make_rounded_rectangle(width, height, rng.choice([0.02, 0.02, 1]))
        for row in range(rng.choice([1, 1, 1, 4])):
            for column in range(rng.choice([1, 1, 3])):
                blend_mask(canvas, mask, x + column * (width + 3), y + row * (height + 3), color)
    return canvas


def _sample_homography(rng: random.Random, faceplate: Faceplate, scale: float, max_roll_rad: float) -> Array:
    """Returns image_from_faceplate. Most views contain all buttons if they fit, and the others are off-center."""
    height, width = faceplate.canvas.shape[:2]
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    rotation = np.clip([rng.gauss(0, 0.2), rng.gauss(0, 0.33), rng.gauss(0, max_roll_rad / 3)], -0.8, 0.8)
    rotated = np.c_[corners - corners.mean(0), np.zeros(4)] @ cv2.Rodrigues(rotation)[0].T
    stretch = math.sqrt(rng.choice([1, 1, 1, 1, 0.75, 0.6, 1.33, 1.33]))
    projected = rotated[:, :2] / (1 + rotated[:, 2:] / (1.5 * max(height, width))) * (scale * stretch, scale / stretch)
    homography = cv2.getPerspectiveTransform(corners, projected.astype(np.float32))
    targets = [a for a in faceplate.annotations if a.category != DISPLAY or scale * height < IMAGE_SIDE]
    boxes = np.array([annotation.box for annotation in targets] or [[0, 0, width, height]], float)
    points = cv2.perspectiveTransform(np.r_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]][None], homography)[0]
    low, high = points.min(0), points.max(0)
    slack = np.abs(IMAGE_SIDE - (high - low)) * 0.4 + (70 if rng.random() < 0.15 else 0)
    shift = IMAGE_SIDE / 2 - (low + high) / 2 + slack * [rng.uniform(-1, 1), rng.uniform(-1, 1)]
    return np.asarray(np.array([[1, 0, shift[0]], [0, 1, shift[1]], [0, 0, 1]]) @ homography)


def _apply_camera_effects(image: Array, rng: random.Random) -> Array:
    """Adds uneven lighting, glare, blur, sharpening and sensor noise."""
    image *= 1 + sample_noise(rng, 4, 4, _IMAGE_SIZE) * rng.uniform(0, 0.2)
    if rng.random() < 0.4:
        image += np.maximum(sample_noise(rng, 5, 9, _IMAGE_SIZE) - 1, 0) * rng.uniform(20, 100)
    image = cv2.GaussianBlur(image, (0, 0), rng.choice([0.3, 0.4, 0.5, 0.7, rng.uniform(0.7, 1.3)]))
    if rng.random() < 0.3:
        image += (image - cv2.GaussianBlur(image, (0, 0), 1.2)) * rng.uniform(0.3, 1.2)
    image += sample_noise(rng, IMAGE_SIDE, IMAGE_SIDE, _IMAGE_SIZE) * rng.uniform(0, 4)
    return np.clip(image, 0, 255).astype(np.uint8)


def render_image(rng: random.Random, samples: list[Sample]) -> tuple[Array, list[Annotation]]:
    scene = rng.choices(list(_SCENE_WEIGHTS), list(_SCENE_WEIGHTS.values()))[0]
    image = _render_background(rng, samples, rng.choice([12, 30] if scene == "empty" else [0, 0, 0, 3, 12]))
    if scene == "empty":
        return _apply_camera_effects(image, rng), []
    max_size = 190 if scene == "hall" else 90 if rng.random() < 0.15 else 48
    size_in_image = math.exp(rng.uniform(math.log(13), math.log(max_size)))
    size = min(max(36, size_in_image), 110 if scene == "hall" else 56)
    if scene == "car":
        faceplate = render_car_panel(rng, size)
    elif scene == "hall":
        faceplate = render_hall_station(rng, size)
    elif scene == "lantern":
        faceplate = render_lantern(rng, size)
    else:
        faceplate = render_keypad(rng, size, {"device": NOT_LIFT, "destination": DESTINATION}.get(scene, CAR))
    scale = size_in_image / size
    homography = _sample_homography(rng, faceplate, scale, 0.7 if scene == "device" else 0.22)
    canvas = cv2.GaussianBlur(faceplate.canvas, (0, 0), 0.35 / scale) if scale < 0.8 else faceplate.canvas
    if rng.random() < 0.5:
        canvas[[0, 1, -2, -1]] *= 0.5
        canvas[:, [0, 1, -2, -1]] *= 0.5
    cv2.warpPerspective(canvas, homography, _IMAGE_SIZE, image, borderMode=cv2.BORDER_TRANSPARENT)
    if rng.random() < 0.35:  # A reflection of the surroundings.
        reflection = _sample_real_texture(rng, samples)
        image += (reflection - reflection.mean()) * rng.uniform(0.1, 0.45)
    return _apply_camera_effects(image, rng), dataset.transform_annotations(faceplate.annotations, homography)


def _write_image(real_directory: Path, output_directory: Path, index: int) -> list[dict[str, Any]]:
    cv2.setNumThreads(0)
    rng = random.Random(index)
    image, annotations = render_image(rng, _load_real_samples(real_directory))
    cv2.imwrite(str(output_directory / f"{index}.jpg"), image, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(60, 95)])
    return [vars(annotation) for annotation in annotations]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, required=True, help="COCO directory of real training images")
    parser.add_argument("--rendered", type=Path, required=True, help="output directory")
    parser.add_argument("--count", type=int, default=3600)
    args = parser.parse_args()
    args.rendered.mkdir(parents=True, exist_ok=True)
    with multiprocessing.Pool() as pool:
        entries = pool.map(functools.partial(_write_image, args.real, args.rendered), range(args.count), 16)
    (args.rendered / "annotations.json").write_text(json.dumps(entries))


if __name__ == "__main__":
    main()
