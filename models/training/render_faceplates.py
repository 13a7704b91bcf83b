"""Draws fronto-parallel faceplates: car panels, hall stations, destination keypads and other devices."""

import random
import string
from dataclasses import dataclass, field

import numpy as np

import glyphs
import labels
from dataset import BUTTON, CAR, DESTINATION, HALL, NOT_LIFT, Annotation, Array
from drawing import (
    blend_mask,
    make_color,
    make_rounded_rectangle,
    resize_to_fit,
    sample_color,
    sample_noise,
    sample_text_color,
)
from render_button import ButtonStyle, draw_button
from render_display import draw_display

Grid = list[list[str | None]]  # Labels, top row first; None is an empty cell.
_TELEPHONE_ROWS = ["123", "456", "789"]


@dataclass
class Faceplate:
    canvas: Array
    color: Array
    annotations: list[Annotation] = field(default_factory=list)

    def add_annotations(self, annotations: list[Annotation], panel_kind: int) -> None:
        """Adds the result of draw_button or draw_display."""
        if len(annotations) == 2:
            annotations[0].button_index = len(self.annotations) + 1
        for annotation in annotations:
            annotation.panel_kind = panel_kind
        self.annotations += annotations


def _sample_metal_color(rng: random.Random) -> Array:
    return make_color(70, 135, 170) * rng.uniform(0.5, 1.25) if rng.random() < 0.12 else sample_color(rng, 20, 220)


def _make_faceplate(rng: random.Random, color: Array, width: float, height: float, size: float) -> Faceplate:
    shape = (int(width), int(height))
    shading = sample_noise(rng, rng.randint(2, 4), rng.randint(2, 9), shape) * rng.uniform(0, 28)
    shading += sample_noise(rng, *rng.choice([(3, shape[0]), (shape[1], 3)]), shape) * rng.uniform(0, 7)
    canvas = color + shading
    screw = make_rounded_rectangle(size * 0.24, size * 0.24, 1)
    for x in rng.choice([(), (), (width / 2,), (size * 0.3, width - size * 0.3)]):
        for y in (size * 0.3, height - size * 0.3):
            blend_mask(canvas, screw, x, y, color * rng.uniform(0.4, 1.3), 60)
    return Faceplate(canvas, color)


def _draw_speaker(canvas: Array, rng: random.Random, x: float, y: float, size: float) -> None:
    hole = np.pad(make_rounded_rectangle(rng.choice([4, 4, 60]), 4, 1), 2)
    holes = np.tile(hole, (rng.randint(4, 7), max(1, 70 // hole.shape[1])))
    blend_mask(canvas, resize_to_fit(holes, size * 1.6, size), x, y, sample_color(rng, 0, 40))


def _draw_header(
    faceplate: Faceplate, rng: random.Random, height: float, display_probability: float, kind: int
) -> None:
    """Fills the top `height` pixels with a display, a speaker or a notice."""
    width = faceplate.canvas.shape[1]
    if rng.random() < display_probability:
        display_width = min(width * 0.85, height * rng.uniform(0.45, 1.4))
        display = draw_display(
            faceplate.canvas, rng, width / 2, height / 2, display_width, height * rng.uniform(0.45, 0.85)
        )
        faceplate.add_annotations([display], kind)
    elif kind != HALL and rng.random() < 0.4:
        _draw_speaker(faceplate.canvas, rng, width / 2, height / 2, height * 0.4)
    else:
        notice = resize_to_fit(glyphs.render_random_text(rng, rng.randint(1, 3)), width * 0.7, height * 0.35)
        blend_mask(faceplate.canvas, notice, width / 2, height / 2, sample_text_color(faceplate.color, rng))


def _draw_grid(style: ButtonStyle, color: Array, grid: Grid, kind: int, max_spacing: float) -> Faceplate:
    rng, size = style.rng, style.size
    spacing = rng.uniform(0.05, max_spacing)
    pitch_x, pitch_y = (side + size * spacing * rng.uniform(0.6, 1.4) for side in style.get_cell_size())
    pitch_x += style.gap * rng.uniform(0.3, 1.5) if style.is_plate_apart else 0
    column_count = max(map(len, grid))
    sign_width = size * 2.5 if column_count == 1 and rng.random() < 0.3 else 0
    margin, header = size * rng.uniform(0.4, 2), size * rng.uniform(2, 3.2)
    section_gap = size * rng.choice([0, 0, 0.4, 1.2]) if kind == CAR else 0
    width = pitch_x * column_count + 2 * margin + sign_width
    faceplate = _make_faceplate(rng, color, width, pitch_y * len(grid) + header + margin + section_gap, size)
    _draw_header(faceplate, rng, header, 0.55 if kind != NOT_LIFT else 0.3, kind)
    is_floor_row = [any(label in labels.FLOORS for label in row) for row in grid]
    for r, row in enumerate(grid):
        y = header + (r + 0.5) * pitch_y + section_gap * (is_floor_row[r] != is_floor_row[0])
        for c, label in enumerate(row):
            if label is not None:
                x = margin + (c + 0.5 + (column_count - len(row)) / 2) * pitch_x
                faceplate.add_annotations(draw_button(faceplate.canvas, style, label, x, y), kind)
        if sign_width and rng.random() < 0.7:  # A tenant's sign, which labels no button.
            x, sign_color = margin + pitch_x + sign_width / 2, sample_color(rng)
            blend_mask(faceplate.canvas, make_rounded_rectangle(sign_width * 0.9, size * 0.7, 0.1), x, y, sign_color)
            text = resize_to_fit(glyphs.render_random_text(rng), sign_width * 0.8, size * 0.4)
            blend_mask(faceplate.canvas, text, x, y, sample_text_color(sign_color, rng))
    return faceplate


def _sample_car_grid(rng: random.Random, max_column_count: int) -> Grid:
    column_count = min(max_column_count, rng.choice([1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 5, 7]))
    row_count = rng.randint(1, 3) if column_count > 4 else rng.choice([2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 10])
    floors: list[str | None] = list(
        labels.sample_floor_sequence(rng, row_count * column_count - rng.randrange(column_count))
    )
    if rng.random() < 0.1:
        floors = [rng.choice(["", None]) if rng.random() < 0.2 else label for label in floors]
    padding: list[str | None] = [None] * (row_count * column_count - len(floors))
    floors = floors + padding if rng.random() < 0.7 else padding + floors
    by_rows = rng.random() < 0.65
    grid = [
        floors[r * column_count : (r + 1) * column_count] if by_rows else floors[r::row_count] for r in range(row_count)
    ]
    if rng.random() < 0.94:
        grid.reverse()
    if rng.random() < 0.06:
        grid = [row[::-1] for row in grid]
    doors = rng.choice([["open", "close"]] * 6 + [["close", "open"], ["open"], []])
    extras = rng.sample(
        ["alarm", "alarm", "alarm", "call", "stop", "fan", "other", "key", "key", "", "red"], rng.randint(0, 4)
    )
    controls = doors + extras if rng.random() < 0.7 else extras + doors
    per_row = max(column_count, rng.choice([1, 2]))
    rows: Grid = [list(controls[i : i + per_row]) for i in range(0, len(controls), per_row)]
    return grid + rows if rng.random() < 0.85 else rows[::-1] + grid


def render_car_panel(rng: random.Random, size: float) -> Faceplate:
    color = _sample_metal_color(rng)
    position = rng.choices(["on", "left", "right", "above"], [58, 37, 3, 2])[0]
    style = ButtonStyle(rng, size, color, position)
    return _draw_grid(style, color, _sample_car_grid(rng, 4 if style.has_plate else 7), CAR, 1.0)


def render_hall_station(rng: random.Random, size: float) -> Faceplate:
    color = _sample_metal_color(rng)
    position = rng.choices(["on", "blank", "left", "right", "outside", "inside"], [42, 22, 19, 3, 10, 4])[0]
    is_blank = position == "blank"
    style = ButtonStyle(
        rng, size, color, {"blank": "on", "outside": "above", "inside": "above"}.get(position, position)
    )
    style.glyph_height = size * rng.uniform(0.3, 0.75 if style.has_plate else 0.6)
    style.lit_probability = 0.3
    if is_blank and style.lamp_type == "label":
        style.lamp_type = "dot"
    directions = rng.choice([["up", "down"]] * 3 + [["up"], ["down"]])
    is_horizontal = position == "on" and len(directions) == 2 and rng.random() < 0.1
    extra = rng.choice([None] * 7 + ["key", "key", "key", "call", "red", "other"])
    cell_width, cell_height = style.get_cell_size()
    pitch = cell_height + size * rng.uniform(0.15, 1.6)
    header = size * rng.uniform(2.2, 5) if rng.random() < 0.5 else 0
    margin, extra_height = size * rng.uniform(0.5, 2), size * rng.uniform(1.5, 3) if extra else 0
    width = cell_width + size * rng.uniform(0.6, 3) + is_horizontal * pitch
    faceplate = _make_faceplate(rng, color, width, header + 2 * margin + pitch * len(directions) + extra_height, size)
    if header:
        _draw_header(faceplate, rng, header, 0.75, HALL)
    is_extra_above = rng.random() < 0.3
    top = header + margin + is_extra_above * extra_height
    has_small_arrows = is_blank and len(directions) == 2 and rng.random() < 0.3
    for i, direction in enumerate(directions):
        x, y = (width / 2 + (i - 0.5) * pitch, top + pitch) if is_horizontal else (width / 2, top + (i + 0.5) * pitch)
        vertical = "above" if (direction == "up") == (position == "outside") else "below"
        annotations = draw_button(
            faceplate.canvas,
            style,
            "" if is_blank else direction,
            x,
            y,
            vertical if position.endswith("side") else None,
        )
        if is_blank:
            annotations[0].label = direction if len(directions) == 2 else "either"
            annotations[0].is_blank = True
        if has_small_arrows:
            arrow = resize_to_fit(glyphs.render_label(direction, style.font, style.symbol_seed), size * 0.8, size * 0.3)
            blend_mask(faceplate.canvas, arrow, x, y + (2 * i - 1) * size * 0.8, sample_text_color(color, rng))
        faceplate.add_annotations(annotations, HALL)
    if extra:
        y = (
            header + margin + extra_height * 0.3
            if is_extra_above
            else top + pitch * len(directions) + extra_height * 0.7
        )
        extra_style = ButtonStyle(rng, size * rng.uniform(0.7, 1.1), color, "on")
        faceplate.add_annotations(draw_button(faceplate.canvas, extra_style, extra, width / 2, y), HALL)
    return faceplate


def render_lantern(rng: random.Random, size: float) -> Faceplate:
    """Draws an indicator without buttons, as above a door."""
    width, height = size * rng.uniform(0.7, 2), size * rng.uniform(0.9, 1.6)
    margin = size * rng.choice([0.1, 0.3, 1, 2])
    faceplate = _make_faceplate(rng, _sample_metal_color(rng), width + 2 * margin, height + 2 * margin, size * 0.4)
    display = draw_display(faceplate.canvas, rng, margin + width / 2, margin + height / 2, width, height, 0.45)
    faceplate.add_annotations([display], HALL)
    return faceplate


def _sample_other_device_grid(rng: random.Random) -> Grid:
    def sample_keys(count: int, choices: list[str]) -> list[str | None]:
        return list(rng.choices(choices, k=count))

    device = rng.choices(["telephone", "calculator", "lock", "remote", "keyboard", "appliance"], [10, 2, 2, 3, 1, 4])[0]
    function_keys = ["other", "other", "other", "", "up", "down", "call", "C", "E", "M", "red"]
    last_row = rng.choice(
        ["*0#"] * 5 + ["C0E", ".0#", "A0B", ["other", "0", "other"], ["", "0", ""], [None, "0", None]]
    )
    digits: Grid = [list(row) for row in (*_TELEPHONE_ROWS, last_row)]
    if device == "telephone":
        side_column = rng.choice([None, None, None, list("ABCD"), sample_keys(4, ["other", "", "red"])])
        grid = [row + [side_column[r]] for r, row in enumerate(digits)] if side_column else digits
        return [sample_keys(3, function_keys) for _ in range(rng.choice([0, 0, 0, 1, 2]))] + grid
    if device == "calculator":
        rows = [*_TELEPHONE_ROWS[::-1], "0.="]
        return [sample_keys(4, function_keys)] + [[*row, operator] for row, operator in zip(rows, "/x-+", strict=True)]
    if device == "lock":
        return [
            list(row)
            for row in rng.choice(
                [["12", "34", "56", "78", "90", "*#"], ["16", "27", "38", "49", "50", "CE"], ["12345", "67890"]]
            )
        ]
    if device == "remote":
        pad: Grid = [["other", "up", "other"], ["<", "OK", ">"], [None, "down", None]]
        parts = [pad, [sample_keys(3, function_keys) for _ in range(rng.randint(1, 3))], digits * rng.choice([0, 1, 1])]
        return [row for part in rng.sample(parts, 3) for row in part]
    if device == "keyboard":
        return [list(row) for row in ("1234567", "QWERTYU", "ASDFGHJ", "ZXCVBNM")[rng.randint(0, 1) :]]
    choices = rng.choice(
        [[""], ["other"], ["other", ""], function_keys, ["up"], ["down"], list(string.ascii_uppercase)]
    )
    row_count, column_count = rng.choice([(1, 3), (1, 4), (1, 7), (2, 2), (2, 3), (4, 1), (4, 2), (3, 3), (5, 3)])
    return [sample_keys(column_count, choices) for _ in range(row_count)]


def render_keypad(rng: random.Random, size: float, kind: int) -> Faceplate:
    """Draws a DESTINATION keypad, a car's keypad (CAR), or a device that is NOT_LIFT."""
    color = sample_color(rng, 10, 235)
    style = ButtonStyle(rng, size, color, "on")
    style.lit_probability, style.has_green_main_floor, style.lamp_type = 0, False, "rim"
    style.width = size * rng.choice([1, 1, rng.uniform(1, 1.7)])
    style.braille = rng.choice(["", "", "below"])
    if rng.random() < 0.15:  # Touch keys have no outline.
        style.face = style.rim = color
        style.relief, style.shadow, style.groove, style.rim_shine, style.face_shine = 0, 0, 0, 0, 0
        style.text_color, style.is_engraved = sample_text_color(color, rng), False
    grid: Grid = [list(row) for row in (*_TELEPHONE_ROWS, rng.choice(["*0-", "-0*"]))]
    if kind == NOT_LIFT:
        grid = _sample_other_device_grid(rng)
    elif kind == DESTINATION:
        grid += [["other"]] * rng.randint(0, 1)
    else:
        grid.append(list(rng.sample(["open", "close", "alarm"], 3)))
    faceplate = _draw_grid(style, color, grid, kind, 0.6)
    for annotation in faceplate.annotations:
        if annotation.category == BUTTON and annotation.label not in labels.INDEX:
            annotation.label = "other"
    return faceplate
