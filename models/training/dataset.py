"""Loads annotated panel images, real or rendered, from a COCO directory."""

import json
import math
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt

import labels

Array = npt.NDArray[Any]
BUTTON, KEYHOLE, DISPLAY = range(3)  # Object categories.
CAR, HALL, DESTINATION, NOT_LIFT = range(4)  # Panel kinds.
NO_ARROW, ARROW_UP, ARROW_DOWN = range(3)  # Display directions.
IMAGE_SIDE = 416  # Of every training image, in pixels.
_VALIDATION_PERCENT = 12
_MIN_VISIBLE_FRACTION = 0.45  # A box with less of its area in the image is not annotated.


@dataclass
class Annotation:
    """One annotated box. None stands for a value that the source does not give."""

    box: list[float]  # x, y, width, height
    label: str
    category: int = BUTTON
    press: list[float] | None = None
    lit: bool | None = None
    plate: bool | None = None  # A name plate that stands apart from its button.
    button_index: int | None = None  # For a plate: the index of its button among the image's annotations.
    panel_kind: int | None = None
    direction: int | None = None  # For a display.
    emergency: bool | None = None
    is_blank: bool = False  # A hall button whose label follows from its position alone.

    @property
    def center(self) -> tuple[float, float]:
        return self.box[0] + self.box[2] / 2, self.box[1] + self.box[3] / 2


@dataclass
class Sample:
    path: Path
    annotations: list[Annotation]
    is_validation: bool = False  # No network learns from its pixels. All images of one physical panel agree in this.

    def read_image(self) -> Array:
        image = np.asarray(cv2.imread(str(self.path)))
        return np.asarray(cv2.resize(image, (IMAGE_SIDE, IMAGE_SIDE), interpolation=cv2.INTER_AREA))


def transform_annotations(annotations: list[Annotation], homography: Array) -> list[Annotation]:
    """Returns the annotations that stay visible in an image that is warped by `homography`."""
    # Points between a circle's and a square's outline, so that a tilted box stays tight.
    outline = np.array([(0, 0.15), (0, 0.85), (1, 0.15), (1, 0.85), (0.15, 0), (0.85, 0), (0.15, 1), (0.85, 1)])
    visible: dict[int, Annotation] = {}
    for index, annotation in enumerate(annotations):
        points = np.r_[annotation.box[:2] + outline * annotation.box[2:], [annotation.press or (0, 0)]]
        points = cv2.perspectiveTransform(points[None] - 0.5, homography)[0] + 0.5
        low, high = points[:-1].min(0) - 0.5, points[:-1].max(0) + 0.5
        clipped_low, clipped_high = low.clip(0, IMAGE_SIDE), high.clip(0, IMAGE_SIDE)
        if (clipped_high - clipped_low).prod() > _MIN_VISIBLE_FRACTION * (high - low).prod():
            box = np.r_[clipped_low, clipped_high - clipped_low].round(1).tolist()
            visible[index] = replace(annotation, box=box, press=annotation.press and points[-1].round(1).tolist())
    new_indices = {old: new for new, old in enumerate(visible)}
    for annotation in visible.values():
        if annotation.button_index is not None:
            annotation.button_index = new_indices.get(annotation.button_index)
    return list(visible.values())


def _is_named(annotation: Annotation) -> bool:
    return annotation.category == BUTTON and annotation.label not in ("", "?", "other", "-")


def _get_offset(first: Annotation, second: Annotation) -> tuple[float, float]:
    """Returns the second center relative to the first, in mean box widths and heights."""
    dx, dy = (2 * (second.center[i] - first.center[i]) / (first.box[2 + i] + second.box[2 + i]) for i in range(2))
    return dx, dy


def _find_plate_pairs(annotations: list[Annotation], side: int) -> dict[int, int]:
    """Maps each named box to the blank, unreadable or equally named box on its right (side 1) or left (-1)."""
    candidates = []
    for i, plate in enumerate(annotations):
        for j, button in enumerate(annotations):
            dx, dy = _get_offset(plate, button)
            if _is_named(plate) and button.label in ("", "?", plate.label) and 0.5 < side * dx < 2 and abs(dy) < 0.6:
                candidates.append((math.hypot(dx, dy), i, j))
    pairs: dict[int, int] = {}
    for _, i, j in sorted(candidates):
        if annotations[j].category == BUTTON and not {i, j} & {*pairs, *pairs.values()}:
            pairs[i] = j
    return pairs


def _infer_plates(annotations: list[Annotation]) -> None:
    """The real data does not mark plates. A panel has them if most named boxes have a partner on their right."""
    right, left = _find_plate_pairs(annotations, 1), _find_plate_pairs(annotations, -1)
    named_count = sum(_is_named(a) for i, a in enumerate(annotations) if i not in right.values())
    readable_count = sum(annotations[j].label != "?" for j in right.values())
    has_plates = readable_count >= 2 and len(right) >= 0.55 * named_count
    is_ambiguous = not has_plates and len({*right, *left}) >= max(1, 0.4 * named_count)
    for i, annotation in enumerate(annotations):
        if has_plates and i in right:
            button = annotations[right[i]]
            annotation.plate, annotation.button_index = True, right[i]
            button.label = button.label.replace("?", "")
            button.press = list(button.center)
            button.emergency = annotation.emergency
        elif has_plates:
            annotation.plate = False if i in right.values() or annotation.label == "" else None
        else:
            annotation.plate = None if is_ambiguous and (i in right or i in left) else False


def _is_numeric_keypad(buttons: list[Annotation]) -> bool:
    """Whether the digits lie as on a telephone, and no door button shows that the panel is in a car."""
    by_label = {a.label: a for a in buttons}
    rows = [
        abs(_get_offset(by_label[a], by_label[b])[1]) < 1 for a, b in ("13", "46", "79") if {a, b} <= by_label.keys()
    ]
    descends = [
        by_label[a].center[1] < by_label[b].center[1] for a, b in ("14", "47", "80") if {a, b} <= by_label.keys()
    ]
    other_labels = [label for label in by_label if label in ("open", "close") or (label.isdigit() and len(label) > 1)]
    return len(rows) >= 2 and len(descends) >= 2 and all(rows + descends) and not other_labels


def _infer_panel_kind(annotations: list[Annotation]) -> None:
    """Sets the panel kind of real annotations, and labels the blank buttons of hall stations by position."""
    buttons = sorted((a for a in annotations if a.category == BUTTON), key=lambda a: a.center[1])
    names = {a.label for a in buttons if _is_named(a)}
    if [a.label for a in buttons] == [""] and len(annotations) <= 2:
        buttons[0].label, buttons[0].is_blank, names = "either", True, {"up"}
    elif [a.label for a in buttons] == ["", ""] and abs(_get_offset(*buttons)[0]) < 0.6:
        buttons[0].label, buttons[1].label, names = "up", "down", {"up"}
        buttons[0].is_blank = buttons[1].is_blank = True
    elif names and names <= {"up", "down"} and any(a.label == "" for a in buttons):
        for button in buttons:  # The arrows may be plates, and the blank boxes their buttons.
            button.label, button.plate = button.label or "?", None
    kind = HALL if names <= {"up", "down"} else DESTINATION if _is_numeric_keypad(buttons) else CAR
    for annotation in annotations:
        annotation.panel_kind = kind if names else None


def _parse_display(box: list[float], text: str) -> Annotation:
    """Parses an entry of display_labels.json: a label, then "^" or "v" for an arrow."""
    direction = {"^": ARROW_UP, "v": ARROW_DOWN}.get(text[-1:], NO_ARROW)
    return Annotation(box, text.rstrip("^v"), DISPLAY, direction=None if text == "?" else direction)


def load_real_samples(directory: Path) -> list[Sample]:
    """Reads `directory`/annotations.json, with boxes scaled to IMAGE_SIDE."""
    coco = json.loads((directory / "annotations.json").read_text())
    display_labels = json.loads(Path(__file__).with_name("display_labels.json").read_text())
    lamp_labels = json.loads(Path(__file__).with_name("lamp_labels.json").read_text())
    entries = defaultdict(list)
    for entry in coco["annotations"] + [e for e in coco["non_buttons"] if e["kind"] == "display"]:
        entries[entry["image_id"]].append(entry)
    samples = []
    for image in coco["images"]:
        path = directory / image["file_name"]
        display_texts = iter(display_labels.get(path.stem, []))
        annotations = []
        for entry in entries[image["id"]]:
            box = [
                v * IMAGE_SIDE / side
                for v, side in zip(entry["bbox"], 2 * [image["width"], image["height"]], strict=True)
            ]
            if min(box[2:]) < 3:
                continue
            if "category_id" not in entry:
                annotations.append(_parse_display(box, next(display_texts, "?")))
                continue
            label, category = entry["label"], BUTTON if entry["category_id"] == 1 else KEYHOLE
            emergency = None if label in ("", "?", "other") else label in labels.EMERGENCY
            label = "-" if entry.get("raw_label") == "-" else label
            annotations.append(Annotation(box, label, category, emergency=emergency))
        for annotation, state in zip(annotations, lamp_labels.get(path.stem, ""), strict=False):
            annotation.lit = {"0": False, "1": True, "?": None}[state]
        _infer_plates(annotations)
        _infer_panel_kind(annotations)
        samples.append(Sample(path, annotations, zlib.crc32(image["group"].encode()) % 100 < _VALIDATION_PERCENT))
    return samples


def load_rendered_samples(directory: Path) -> list[Sample]:
    """Reads the output of render_panels.py."""
    entries = json.loads((directory / "annotations.json").read_text())
    return [Sample(directory / f"{i}.jpg", [Annotation(**a) for a in entry]) for i, entry in enumerate(entries)]
