"""Makes the layout network's examples: what the detector and the reader make of augmented views of whole images."""

import math
import random
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

import dataset
import inference
import labels
import optimization
from dataset import DISPLAY, IMAGE_SIDE, Annotation, Array, Sample

MAX_BOX_COUNT = 64  # For each view.
# The columns of a target row. NaN is unknown. A plate's button is given by its index within the view, or -1.
TARGET_CLASS, TARGET_PLATE, TARGET_BUTTON, TARGET_KIND, TARGET_EMERGENCY, TARGET_LIT = range(6)
_MIN_MATCH_IOU, _MIN_BUTTON_MATCH_IOU = 0.45, 0.35
_MAX_PART_IOU, _MIN_PART_OVERLAP = 0.62, 0.75  # Of a box that covers only a part of an annotation.


class View(NamedTuple):
    """One row for each detected box."""

    boxes: Tensor
    probabilities: Tensor
    details: Tensor
    targets: Tensor


def _contains(box: Array, point: tuple[float, float] | list[float]) -> bool:
    return bool(box[0] < point[0] < box[0] + box[2] and box[1] < point[1] < box[1] + box[3])


def _make_target(a: Annotation, label_index: float, is_plate: bool | None, button_index: float) -> list[float]:
    optional = (is_plate, button_index, a.panel_kind, a.emergency, a.lit)
    return [label_index, *(math.nan if value is None else float(value) for value in optional)]


def _assign_targets(boxes: Array, annotations: list[Annotation]) -> list[list[float]]:
    true_boxes = np.array([(0, 0, 0, 0) if a.category == DISPLAY else a.box for a in annotations] + [(0, 0, 0, 0)])
    intersections, areas = inference.compute_intersections(boxes, true_boxes), boxes[:, 2:4].prod(1)
    ious = intersections / (areas[:, None] + true_boxes[:, 2:].prod(1) - intersections)
    pairs = [(a, annotations[a.button_index]) for a in annotations if a.button_index is not None]
    targets = []
    for i, box in enumerate(boxes):
        match = int(ious[i].argmax())
        covered = [plate for plate, button in pairs if _contains(box, plate.center) and _contains(box, button.center)]
        is_part = ious[i, match] < _MAX_PART_IOU and intersections[i, match] > _MIN_PART_OVERLAP * areas[i]
        if covered:  # One box for a plate and its button is a button with the plate's label.
            targets.append(_make_target(covered[0], labels.get_label_index(covered[0].label), False, -1))
        elif ious[i, match] < _MIN_MATCH_IOU and not is_part:
            targets.append([labels.INDEX["none"], *[math.nan] * TARGET_LIT])
        elif is_part and not annotations[match].plate:
            # A part of a box that covers a plate and its button is the plate, unless it contains the press point.
            truth = annotations[match]
            is_plate = None if truth.press is None else not _contains(box, truth.press)
            has_label = is_plate or ious[i, match] >= _MIN_MATCH_IOU
            label_index = labels.get_label_index(truth.label) if has_label else math.nan
            targets.append(_make_target(truth, label_index, is_plate, math.nan))
        else:
            truth, button_index = annotations[match], -1
            if truth.button_index is not None and ious[:, truth.button_index].max() >= _MIN_BUTTON_MATCH_IOU:
                button_index = int(ious[:, truth.button_index].argmax())
            targets.append(_make_target(truth, labels.get_label_index(truth.label), truth.plate, button_index))
    return targets


def _warp_image(pixels: Array, annotations: list[Annotation], rng: random.Random) -> tuple[Array, list[Annotation]]:
    """Changes the distance, the aspect ratio, the roll and the viewing angle."""
    stretch, center = math.exp(rng.gauss(0, 0.1)), IMAGE_SIDE / 2
    homography = np.vstack([cv2.getRotationMatrix2D((0, 0), rng.gauss(0, 3), math.exp(rng.gauss(0, 0.15))), (0, 0, 1)])
    homography = homography @ [[stretch, 0, 0], [0, 1 / stretch, 0], [*(rng.gauss(0, 0.1) / center for _ in "xy"), 1]]
    to_center = np.array([[1, 0, -center], [0, 1, -center], [0, 0, 1]])
    from_center = np.array([[1, 0, rng.gauss(center, 20)], [0, 1, rng.gauss(center, 20)], [0, 0, 1]])
    homography = from_center @ homography @ to_center
    size, fill = (IMAGE_SIDE, IMAGE_SIDE), (rng.uniform(30, 200),) * 3
    warped = cv2.warpPerspective(pixels, homography, size, flags=cv2.INTER_CUBIC, borderValue=fill)
    return optimization.jitter_color(warped, rng), dataset.transform_annotations(annotations, homography)


def _degrade_image(pixels: Array, min_scale: float, rng: random.Random) -> Array:
    scale = rng.uniform(min_scale, 1)
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(55, 90)])[1]
    return np.asarray(cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), pixels.shape[1::-1]))


class ViewMaker:
    def __init__(self, work_directory: Path) -> None:
        self._detector = inference.load_session(work_directory / "detector.int8.onnx")
        self._reader = inference.load_session(work_directory / "reader.onnx")
        self._rng = random.Random(0)

    def make_views(self, samples: list[Sample], warps: bool, min_scale: float = 1) -> list[View]:
        """Reduces the resolution by a factor from `min_scale` to 1. An image without detections gives no view."""
        views = []
        for sample in samples:
            pixels, annotations = sample.read_image(), sample.annotations
            if warps:
                pixels, annotations = _warp_image(pixels, annotations, self._rng)
            if min_scale < 1:
                pixels = _degrade_image(pixels, min_scale, self._rng)
            boxes = inference.detect_buttons(self._detector, pixels)[:MAX_BOX_COUNT]
            if len(boxes) == 0:
                continue
            low, sizes = boxes[:, :2], boxes[:, 2:4]
            columns = np.c_[low + sizes / 2, boxes[:, 2:], low, IMAGE_SIDE - low - sizes]
            outputs = (
                columns,
                *inference.read_buttons(self._reader, pixels, boxes),
                _assign_targets(boxes, annotations),
            )
            views.append(View(*(torch.tensor(output, dtype=torch.float32) for output in outputs)))
        return views
