"""Runs the exported detector and reader as server/panel/ does."""

import math
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import torch

import train_reader
from dataset import Annotation, Array

# As in server/panel/detector.cc and reader.cc.
_MIN_SCORE, _INPUT_SIDE = 0.15, 448
_LEGIBLE_PROBABILITY, _SECOND_CROP_SCALE, _MAX_SECOND_CROP_COUNT = 0.93, 0.85, 8


def load_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


def make_detector_input(pixels: Array) -> Array:
    scale = min(2, _INPUT_SIDE / math.sqrt(pixels.shape[0] * pixels.shape[1]))
    return np.asarray(cv2.resize(pixels, [32 * max(1, round(side * scale / 32)) for side in pixels.shape[1::-1]]))[None]


def compute_intersections(first: Array, second: Array) -> Array:
    """Returns the area that each of the boxes `first` (x, y, width, height) shares with each of `second`."""
    high = np.minimum((first[:, :2] + first[:, 2:4])[:, None], second[:, :2] + second[:, 2:4])
    return np.asarray((high - np.maximum(first[:, None, :2], second[:, :2])).clip(0).prod(2))


def detect_buttons(detector: onnxruntime.InferenceSession, pixels: Array) -> Array:
    """Returns x, y, width, height and the button, keyhole and display scores of the first pass, best first."""
    cells = detector.run(None, {"image": make_detector_input(pixels)})[0][0]
    scores = torch.from_numpy(cells[:3]).sigmoid().numpy()
    y, x = np.nonzero((scores[0] >= _MIN_SCORE) & (cells[1] <= cells[0] + 1) & (cells[2] <= cells[0]))
    cell_size = np.array(pixels.shape[1::-1]) / cells.shape[:0:-1]
    centers, sizes = (np.c_[x, y] + 0.5 + cells[3:5, y, x].T) * cell_size, np.exp(cells[5:, y, x].T) * cell_size
    boxes = np.c_[centers - sizes / 2, sizes, scores[:, y, x].T]
    boxes = boxes[((centers > 0) & (centers < pixels.shape[1::-1]) & (sizes >= 4)).all(1)]
    boxes = boxes[np.argsort(-boxes[:, 4])]
    areas = boxes[:, 2] * boxes[:, 3]
    overlaps = compute_intersections(boxes, boxes) > 0.5 * np.minimum(areas[:, None], areas)
    kept: list[int] = []
    for i in range(len(boxes)):
        if not overlaps[i, kept].any():
            kept.append(i)
    return np.asarray(boxes[kept])


def run_reader(reader: onnxruntime.InferenceSession, crops: Array) -> list[Array]:
    """Small batches keep the activations in cache."""
    batches = [reader.run(None, {"crops": crops[i : i + 8]}) for i in range(0, len(crops), 8)]
    return [np.concatenate(output) for output in zip(*batches, strict=True)]


def _compute_softmax(logits: Array) -> Array:
    return np.asarray(torch.from_numpy(logits).softmax(1))


def read_buttons(reader: onnxruntime.InferenceSession, pixels: Array, boxes: Array) -> tuple[Array, Array]:
    """Returns the label probabilities and the details of `boxes`. Uncertain ones are read again, from closer."""

    def read_crops(selected: Array, scale: float) -> list[Array]:
        scaled = np.c_[selected[:, :2] + selected[:, 2:4] * (1 - scale) / 2, selected[:, 2:4] * scale]
        patches = [train_reader.extract_patch(pixels, Annotation(list(box), "")) for box in scaled]
        return run_reader(reader, np.stack([train_reader.sample_crop(patch, None)[0] for patch in patches]))

    logits, details = read_crops(boxes, 1)
    uncertain = np.nonzero(_compute_softmax(logits).max(1) <= _LEGIBLE_PROBABILITY)[0][:_MAX_SECOND_CROP_COUNT]
    if len(uncertain):
        logits[uncertain] = (logits[uncertain] + read_crops(boxes[uncertain], _SECOND_CROP_SCALE)[0]) / 2
    return _compute_softmax(logits), details
