"""Draws one button, with its plate, label and lamp."""

import random

import cv2
import numpy as np

import glyphs
import labels
from dataset import KEYHOLE, Annotation, Array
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

_LAMP_COLORS = [(40, 60, 255), (40, 170, 255), (40, 140, 255), (255, 140, 60), (235, 250, 255), (120, 230, 255)]
_RED, _YELLOW, _GREEN = make_color(30, 30, 200), make_color(40, 200, 230), make_color(80, 160, 40)
_PLATE_DIRECTIONS = {"on": (0, 0), "left": (-1, 0), "right": (1, 0), "above": (0, -1), "below": (0, 1)}


class ButtonStyle:
    """What the buttons of one panel share. `size` is a button's height on the canvas, in pixels."""

    def __init__(self, rng: random.Random, size: float, faceplate: Array, label_position: str) -> None:
        self.rng, self.size, self.label_position = rng, size, label_position
        has_plate = self.has_plate = label_position != "on"
        self.is_plate_apart = has_plate and rng.random() < 0.5
        self.is_plate_visible = not self.is_plate_apart or rng.random() < 0.85  # Otherwise printed on the faceplate.
        self.roundness = rng.choice([1, 1, 1, 1, 0.05, 0.15, 0.4])
        self.width = size * (rng.uniform(1.1, 1.8) if not has_plate and rng.random() < 0.15 else 1)
        is_metal = rng.random() < 0.45
        self.face = faceplate * rng.uniform(0.8, 1.3) if is_metal else sample_color(rng)
        self.rim = faceplate * rng.uniform(0.7, 1.4) if rng.random() < 0.4 else sample_color(rng)
        self.plate = sample_color(rng, 5, rng.choice([50, 50, 230])) if self.is_plate_visible else faceplate
        self.face_shine = rng.uniform(5, 50) if is_metal else rng.uniform(0, 14)
        self.rim_shine = rng.choice([0, 15, 40, 70])
        self.lobe_count, self.phase = rng.choice([0, 0, 1, 2, 2, 4]), rng.uniform(0, 6.3)
        self.rim_width = size * rng.choice([0, 0.06, 0.06, 0.1, 0.14, 0.2, 0.28, 0.4])
        self.groove = rng.choice([0, 0.03, 0.06, 0.1]) * size
        self.groove_color = sample_color(rng, 0, rng.choice([50, 50, 255]))
        self.bezel_roundness = rng.choice([0.1, 0.3]) if rng.random() < 0.12 else self.roundness
        self.shadow = rng.choice([0, 0.2, 0.5, 0.8])
        self.has_highlight = rng.random() < 0.2
        self.text_color = sample_text_color(self.plate if has_plate else self.face, rng)
        self.face_text_color = sample_text_color(self.face, rng)
        self.is_engraved = rng.random() < (0.08 if has_plate else 0.2)
        self.relief = rng.choice([-1, 1, 1]) * rng.choice([0, 10, 25, 40, 60])
        self.font, self.symbol_seed = rng.choice(glyphs.list_text_fonts()), rng.getrandbits(32)
        self.glyph_height = size * rng.uniform(0.3 if has_plate else 0.2, 0.62)
        self.aspect_scale = rng.uniform(0.7, 1.15)
        self.stroke_change = rng.choice([0, 0, 0, 2, 3])
        self.braille = rng.choice(["", "", "below", "below" if has_plate else "", "left" if self.width > size else ""])
        self.plate_width = size * rng.uniform(0.75, 1.3)
        self.plate_roundness = rng.choice([0.05, 0.2, 0.3, 1, 1])
        self.plate_border = rng.choice([0, 0, 0.06, 0.12]) * size
        self.is_plate_behind = not self.is_plate_apart and rng.random() < 0.7  # It extends behind the button.
        self.button_scale = rng.uniform(0.6, 1.1 if self.is_plate_apart else 0.98) if has_plate else 1
        self.width_scale = rng.uniform(0.6, 1) if has_plate and self.roundness < 1 and rng.random() < 0.4 else 1
        self.repeats_label = has_plate and rng.random() < 0.27
        self.gap = size * (rng.uniform(0.04, 0.55) if self.is_plate_apart else rng.uniform(-0.08, 0.08))
        self.lamp = make_color(*rng.choice(_LAMP_COLORS + [(90, 255, 90)] * (rng.random() < 0.4)))
        self.lamp_type = rng.choice(["rim", "rim", "face", "bar", *(["dot", "dot"] if has_plate else ["label"] * 2)])
        self.lit_probability = rng.choice([0, 0.1, 0.2, 0.4])
        self.has_green_main_floor = rng.random() < 0.3
        if rng.random() < 0.1:  # Membrane buttons are flat, with a printed outline.
            self.face_shine, self.rim_shine, self.relief = 0, 0, 0
            self.shadow, self.groove, self.rim_width = 0, 0, size * rng.uniform(0.06, 0.14)
            self.is_engraved = self.has_highlight = False

    def get_plate_offset(self, position: str) -> tuple[float, float]:
        dx, dy = _PLATE_DIRECTIONS[position]
        return dx * ((self.size + self.plate_width) / 2 + self.gap), dy * (self.size + self.gap)

    def get_cell_size(self) -> tuple[float, float]:
        dx, dy = self.get_plate_offset(self.label_position)
        return (self.width + self.plate_width + self.gap if dx else self.width), self.size + abs(dy)


def _draw_label(canvas: Array, style: ButtonStyle, label: str, x: float, y: float, color: Array, glows: bool) -> None:
    rng, size = style.rng, style.size
    max_width = (style.plate_width if style.has_plate else style.width - style.rim_width * 0.7) * 0.74
    mask = glyphs.render_label(label, style.font, rng.getrandbits(32) if label == "other" else style.symbol_seed)
    if style.stroke_change:
        mask = cv2.dilate(np.pad(mask, 1), np.ones((style.stroke_change,) * 2, np.uint8))
    if rng.random() < (0.3 if label in ("1", "G", "L", "0") else 0.02 * (label in labels.FLOORS)):
        star = resize_to_fit(glyphs.render_star(), 99, len(mask) * rng.uniform(0.6, 1))
        margin = len(mask) - len(star)
        mask = np.hstack([np.pad(star, ((margin // 2, margin - margin // 2), (0, 3))), mask])
    if style.braille:
        dx, dy = (0, size * 0.29) if style.braille == "below" else (-style.width * 0.25, 0)
        dots = resize_to_fit(glyphs.render_braille(rng), size * 0.4, size * 0.17)
        blend_mask(canvas, dots * rng.uniform(0.3, 0.8), x + dx, y + dy, color, style.relief)
        x, y, max_width = x - dx * 0.6, y - dy * 0.4, max_width + dx
    opacity = rng.uniform(0.4, 0.8) if rng.random() < 0.08 else 1
    mask = resize_to_fit(mask, max_width, style.glyph_height, style.aspect_scale) * opacity
    x, y = x + rng.uniform(-0.02, 0.02) * size, y + rng.uniform(-0.02, 0.02) * size
    if glows:
        blend_mask(canvas, blur_mask(mask, size * 0.05), x, y, color)
        blend_mask(canvas, mask, x, y, color + rng.uniform(0, 120))
    elif style.is_engraved:
        blend_mask(canvas, mask * 0.35, x, y, color, 2 * style.relief + np.copysign(70, style.relief))
    else:
        blend_mask(canvas, mask, x, y, color, style.relief * 0.3)


def _draw_plate(canvas: Array, style: ButtonStyle, x: float, y: float, width: float, height: float) -> None:
    if style.plate_border:
        blend_mask(canvas, make_rounded_rectangle(width, height, style.plate_roundness), x, y, style.rim, 25)
    mask = make_rounded_rectangle(width - style.plate_border, height - style.plate_border, style.plate_roundness)
    blend_mask(canvas, mask, x, y, make_metal_shading(mask.shape, style.plate, 8, style.phase, 0), style.relief / 2)


def _draw_body(canvas: Array, style: ButtonStyle, x: float, y: float, colors: tuple[Array, Array], lit: bool) -> None:
    """Draws the shadow, rim, groove, face and lamp. `colors` are those of the face and the rim."""
    rng, (face, rim) = style.rng, colors
    width, height = style.width * style.button_scale * style.width_scale, style.size * style.button_scale
    outline = make_rounded_rectangle(width, height, style.bezel_roundness)
    phase = style.phase + rng.gauss(0, 0.25)
    if style.shadow:
        blend_mask(canvas, blur_mask(outline, height * 0.04) * style.shadow, x, y + height * 0.05, face * 0)
    blend_mask(
        canvas, outline, x, y, make_metal_shading(outline.shape, rim, style.rim_shine, phase, 2), abs(style.relief)
    )
    inset = style.rim_width * style.button_scale
    groove, groove_color = style.groove, style.groove_color
    if lit and style.lamp_type == "rim":
        groove, groove_color = max(groove, height * 0.12), style.lamp + rng.uniform(0, 70)
    if lit and style.lamp_type in ("rim", "face"):
        blend_mask(canvas, blur_mask(outline, height * 0.09) * max(0, rng.uniform(-0.2, 0.7)), x, y, style.lamp)
    if groove:
        blend_mask(canvas, make_rounded_rectangle(width - inset, height - inset, style.roundness), x, y, groove_color)
    mask = make_rounded_rectangle(width - inset - groove, height - inset - groove, style.roundness)
    if lit and style.lamp_type == "face":
        blend_mask(canvas, mask, x, y, style.lamp * 0.6 + rng.uniform(50, 130))
        core = make_rounded_rectangle(height * 0.4, height * 0.4, 1)
        blend_mask(canvas, blur_mask(core, height * 0.12), x, y, style.lamp + 130)
    else:
        shading = make_metal_shading(
            mask.shape, face * rng.uniform(0.92, 1.08), style.face_shine, phase, style.lobe_count
        )
        blend_mask(canvas, mask, x, y, shading, style.relief)
    if style.has_highlight:
        spot = blur_mask(make_rounded_rectangle(width * rng.uniform(0.1, 0.3), height * 0.14, 1), height * 0.03)
        blend_mask(canvas, spot * 0.8, x + np.sin(phase) * width / 4, y - height / 4, make_color(255, 255, 255))
    if style.lamp_type in ("dot", "bar") and not (style.lamp_type == "dot" and style.repeats_label):
        is_dot = style.lamp_type == "dot"
        led = make_rounded_rectangle(height * (0.17 if is_dot else 0.35), height * (0.17 if is_dot else 0.07), 1)
        led_y = y if is_dot else y - (height - inset) * 0.38
        if lit:
            blend_mask(canvas, blur_mask(led, height * 0.06), x, led_y, style.lamp)
        blend_mask(canvas, led, x, led_y, style.lamp + 50 if lit else style.groove_color * 0.6)


def draw_keyhole(canvas: Array, rng: random.Random, x: float, y: float, size: float) -> Annotation:
    size *= rng.uniform(0.6, 1)
    for scale, relief in ((1, 60), (0.6, -70)):
        mask = make_rounded_rectangle(size * scale, size * scale, 1)
        color = _RED if scale == 1 and rng.random() < 0.15 else sample_color(rng, 80)
        blend_mask(canvas, mask, x, y, make_metal_shading(mask.shape, color, 30, rng.uniform(0, 6), 2), relief)
    slot = make_rounded_rectangle(size * 0.09, size * 0.4, 0.3)
    blend_mask(canvas, slot if rng.random() < 0.7 else slot.T.copy(), x, y, sample_color(rng, 0, 40))
    return Annotation(make_centered_box(x, y, size, size), "key", KEYHOLE, plate=False)


def draw_button(
    canvas: Array, style: ButtonStyle, label: str, x: float, y: float, label_position: str | None = None
) -> list[Annotation]:
    """Draws the cell centered on (x, y). Returns one annotation, or a plate's and then its button's.

    The label "red" draws an emergency button without lettering.
    """
    rng, size = style.rng, style.size
    if label == "key":
        return [draw_keyhole(canvas, rng, x, y, size)]
    dx, dy = style.get_plate_offset(label_position or style.label_position)
    x, y = x - dx / 2, y - dy / 2
    lit = rng.random() < style.lit_probability and (style.lamp_type != "label" or label not in ("", "red"))
    emergency = label in (*labels.EMERGENCY, "red")
    face, rim, text_color = style.face, style.rim, style.text_color
    if label == "red" or (emergency and rng.random() < 0.4):
        face = (_RED if label in ("stop", "red") or rng.random() < 0.25 else _YELLOW) * rng.uniform(0.7, 1.15)
        text_color = text_color if style.has_plate else sample_text_color(face, rng)
    elif emergency and rng.random() < 0.5:
        text_color = _YELLOW if label != "stop" and face.mean() < 150 else _RED
    elif label in ("G", "0", "1", "L", "open") and style.has_green_main_floor:
        rim = _GREEN * rng.uniform(0.6, 1.3) + rng.uniform(0, 40)
        ring = make_rounded_rectangle(
            style.width * style.button_scale * 1.14, size * style.button_scale * 1.14, style.bezel_roundness
        )
        blend_mask(canvas, ring, x, y, rim, 25)
    label = "" if label == "red" else label
    plate_box = make_centered_box(x + dx, y + dy, style.plate_width, size)
    button_box = make_centered_box(
        x, y, style.width * style.button_scale * style.width_scale, size * style.button_scale
    )
    left, top = min(x - style.width / 2, x + dx - style.plate_width / 2), min(y, y + dy) - size / 2
    right = max(x + style.width / 2, x + dx + style.plate_width / 2)
    joint_box = [left, top, right - left, size + abs(dy)]
    if style.has_plate:
        if style.is_plate_visible:
            box = joint_box if style.is_plate_behind else plate_box
            _draw_plate(canvas, style, box[0] + box[2] / 2, box[1] + box[3] / 2, box[2], box[3])
        if label:
            _draw_label(canvas, style, label, x + dx, y + dy, style.text_color, False)
    _draw_body(canvas, style, x, y, (face, rim), lit)
    glows = lit and style.lamp_type == "label"
    if label and not style.has_plate:
        color = style.lamp if glows else text_color * 0.3 if lit and style.lamp_type == "face" else text_color
        _draw_label(canvas, style, label, x, y, color, glows)
    elif label and style.repeats_label:
        mask = glyphs.render_label(label, style.font, style.symbol_seed)
        blend_mask(canvas, resize_to_fit(mask, button_box[2] * 0.55, button_box[3] * 0.4), x, y, style.face_text_color)
    button = Annotation(button_box, label, press=[x, y], lit=lit, plate=False, emergency=emergency)
    if not style.is_plate_apart:
        button.box = joint_box if style.has_plate else button_box
        return [button]
    button.label = label if style.repeats_label else ""
    return [Annotation(plate_box, label, plate=True, emergency=emergency), button]
