"""Draws a floor indicator: seven-segment, dot-matrix or LCD, with its direction arrow."""

import random

import cv2
import numpy as np

import glyphs
import labels
from dataset import ARROW_DOWN, ARROW_UP, DISPLAY, NO_ARROW, Annotation, Array
from drawing import (
    blend_mask,
    blur_mask,
    make_centered_box,
    make_color,
    make_metal_shading,
    make_rounded_rectangle,
    resize_to_fit,
    sample_color,
    sample_text_color,
)

_LED_COLORS = [
    (30, 40, 255),
    (70, 30, 255),
    (30, 130, 255),
    (40, 200, 255),
    (255, 255, 255),
    (255, 180, 90),
    (60, 255, 120),
    (80, 230, 50),
]
_LCD_COLORS = [(230, 90, 20), (250, 200, 130), (150, 175, 160), (225, 225, 225), (70, 170, 170)]


def _convert_to_dots(mask: Array, row_count: int, is_round: bool) -> Array:
    column_count = max(2, round(mask.shape[1] * row_count / mask.shape[0]))
    cells = cv2.resize(mask, (column_count, row_count), interpolation=cv2.INTER_AREA) > 0.4
    return np.kron(cells, make_rounded_rectangle(6, 6, 1) if is_round else np.pad(np.ones((7, 7)), (0, 1))).astype(
        np.float32
    )


def draw_display(
    canvas: Array, rng: random.Random, x: float, y: float, width: float, height: float, floor_probability: float = 0.88
) -> Annotation:
    """Without a floor, it is a hall lantern."""
    label = rng.choice(labels.sample_floor_sequence(rng, 12)) if rng.random() < floor_probability else ""
    direction = rng.choice([NO_ARROW, ARROW_UP, ARROW_DOWN])
    technology = rng.choice(["segments", "dots", "dots", "lcd", "lcd"] if label else ["dots", "lamp", "lamp"])
    is_backlit = rng.random() < {"lcd": 0.5, "lamp": 0}.get(technology, 0.12)
    background = (
        make_color(*rng.choice(_LCD_COLORS)) * rng.uniform(0.7, 1.1) if is_backlit else sample_color(rng, 0, 60)
    )
    color = (
        sample_text_color(background, rng)
        if is_backlit
        else make_color(*rng.choice(_LED_COLORS)) * rng.uniform(0.6, 1.1)
    )
    window = make_rounded_rectangle(width, height, rng.choice([0.03, 0.1, 0.3]))
    blend_mask(
        canvas, window, x, y, make_metal_shading(window.shape, background, rng.uniform(0, 20), rng.uniform(0, 6), 0), 20
    )

    is_stacked = height > width * rng.uniform(0.7, 1.1)
    fill = rng.uniform(0.45, 1)
    glyph_width, glyph_height = (
        (width * 0.8 * fill, height * 0.4 * fill) if is_stacked else (width * 0.55 * fill, height * 0.8 * fill)
    )
    side = rng.choice([-1, -1, -1, 1])
    arrow_dx, arrow_dy = (0, side * height * 0.24 * fill) if is_stacked else (side * width * 0.3 * fill, 0)
    x_shift, y_shift = (rng.uniform(-0.3, 0.3) * (1 - fill) * extent for extent in (width, height))
    font = rng.choice(glyphs.list_text_fonts())
    if technology == "segments":
        font = rng.choice(glyphs.list_segment_fonts(7 if label.lstrip("-").isdigit() and rng.random() < 0.8 else 14))
    row_count, is_round = rng.choice([7, 7, 8, 9, 11, 14]), not is_backlit

    def draw_element(mask: Array, dx: float, dy: float, max_width: float, scale: float) -> None:
        mask = _convert_to_dots(mask, row_count, is_round) if technology == "dots" else mask
        mask = resize_to_fit(mask, max_width, glyph_height * scale, rng.uniform(0.8, 1.2))
        if not is_backlit:
            glow = blur_mask(mask, 0.5 + glyph_height * 0.06) * rng.uniform(0, 1)
            blend_mask(canvas, glow, x + x_shift + dx, y + y_shift + dy, color)
        blend_mask(
            canvas, mask, x + x_shift + dx, y + y_shift + dy, color + (0 if is_backlit else rng.choice([0, 0, 90]))
        )

    if label:
        is_centered = direction == NO_ARROW and rng.random() < 0.5
        dx, dy = (0, 0) if is_centered else (-arrow_dx * 0.55, -arrow_dy * 0.9)
        draw_element(glyphs.render_text(label, font), dx, dy, glyph_width, 1.4 if is_centered and is_stacked else 1)
    up_arrow = glyphs.render_up_arrow(rng)
    arrows = {ARROW_UP: up_arrow, ARROW_DOWN: np.ascontiguousarray(up_arrow[::-1])}
    if technology == "lamp" and rng.random() < 0.5:  # Each direction has a lens, which is faintly visible when off.
        opacity = rng.choice([0, rng.uniform(0.03, 0.15)])
        for (lens_direction, arrow), sign in zip(arrows.items(), (-1, 1), strict=True):
            dx, dy = (0, sign * abs(arrow_dy)) if is_stacked else (sign * arrow_dx * 0.8, 0)
            draw_element(arrow * (1 if lens_direction == direction else opacity), dx, dy, glyph_width * 0.75, 0.9)
    elif direction != NO_ARROW and not label and rng.random() < 0.75:
        draw_element(arrows[direction], 0, 0, width * 0.8 * fill, 1.8 if is_stacked else 1)
    elif direction != NO_ARROW:
        max_width = glyph_width * (0.8 if is_stacked else 0.45)
        draw_element(arrows[direction], arrow_dx, arrow_dy, max_width, rng.uniform(0.5, 1))
    if fill < 0.7 and rng.random() < 0.4:
        notice = resize_to_fit(glyphs.render_random_text(rng), width * 0.7, height * 0.07)
        blend_mask(canvas, notice, x, y + height * 0.42, sample_text_color(background, rng))
    return Annotation(make_centered_box(x, y, width, height), label, DISPLAY, direction=direction)
