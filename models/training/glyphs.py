"""Alpha masks, from 0 to 1, for the labels of rendered panels."""

import functools
import os
import random
import string
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dataset import Array

_FONT_DIRECTORY = Path(os.environ.get("BELLHOP_FONT_DIRECTORY", "/usr/share/fonts"))
_NON_TEXT_FONTS = ("D050000L", "StandardSymbols", "Z003", "Math", "Hairline", "Thin", "DSEG", "MaterialIcons", "wqy")
_WORDS = {
    "open": ["OPEN", "DOOR\nOPEN", "DO", "Open"],
    "close": ["CLOSE", "DOOR\nCLOSE", "DC", "Close"],
    "alarm": ["ALARM", "Alarm", "EMERG\nALARM", "SOS"],
    "call": ["CALL", "HELP", "PUSH\nTO CALL", "PHONE", "PUSH\nTO TALK"],
    "stop": ["STOP", "Stop", "EMERG\nSTOP"],
    "up": ["UP"],
    "down": ["DOWN", "DN"],
    "fan": ["FAN"],
    "other": [
        "HOLD",
        "LIGHT",
        "RESET",
        "START",
        "DOOR\nHOLD",
        "PASS",
        "ON",
        "OFF",
        "EXIT",
        "FIRE",
        "CALL\nCANCEL",
        "OK",
    ],
}
_CHINESE_WORDS = {"open": "開开", "close": "關关閉", "up": "上", "down": "下"}
# Code points of Material Icons.
_ICONS = {"alarm": "\ue7f4\ue7f5\ue7f7", "call": "\ue0b0\ue61d\ue0b1", "fan": "\ue332"}
_OTHER_ICON_RANGE = (0xE000, 0xE5C0)


@functools.cache
def _find_fonts(name_part: str) -> list[str]:
    return sorted(str(path) for path in _FONT_DIRECTORY.rglob("*.[ot]t[fc]") if name_part in path.name)


@functools.cache
def list_text_fonts() -> list[str]:
    """Lists the installed text fonts, with each upright sans-serif one six times."""
    fonts = [font for font in _find_fonts("") if not any(word in font for word in _NON_TEXT_FONTS)]
    rare = ("Italic", "Oblique", "Serif", "Light", "Roman", "C059", "P052", "Bookman")
    return fonts + 5 * [font for font in fonts if not any(word in font for word in rare)]


def list_segment_fonts(segment_count: int) -> list[str]:
    return _find_fonts(f"DSEG{segment_count}")


@functools.cache
def _load_font(path: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, 48, layout_engine=ImageFont.Layout.BASIC)


def _trim_mask(canvas: Array) -> Array:
    x, y, width, height = cv2.boundingRect(canvas)
    return canvas[y : y + max(height, 1), x : x + max(width, 1)].astype(np.float32) / 255


@functools.lru_cache(maxsize=4096)
def render_text(text: str, font: str) -> Array:
    """The result is cached: callers must not modify it."""
    canvas = Image.new("L", (30 + 52 * max(map(len, text.split("\n"))), 90 + 70 * text.count("\n")))
    ImageDraw.Draw(canvas).multiline_text((10, 6), text, 255, _load_font(font), align="center")
    return _trim_mask(np.asarray(canvas))


def render_random_text(rng: random.Random, line_count: int = 1) -> Array:
    """Returns one of 400 meaningless notices for each `line_count`."""
    rng = random.Random(rng.randrange(400))
    alphabet = rng.choice([string.ascii_uppercase, string.ascii_lowercase]) * 2 + string.digits + 8 * " "
    lines = ["E" + "".join(rng.choices(alphabet, k=rng.randint(3, 12))) for _ in range(line_count)]
    return render_text("\n".join(lines), rng.choice(list_text_fonts()))


def render_random_icon(rng: random.Random) -> Array:
    """Returns an icon that means nothing on a lift panel."""
    while True:
        character = chr(rng.randrange(*_OTHER_ICON_RANGE))
        mask = render_text(character, _find_fonts("MaterialIcons-Regular")[0])
        if min(mask.shape) > 20 and character not in "".join(_ICONS.values()):
            return mask


def _draw_polygon(canvas: Array, points: Sequence[tuple[float, float]], thickness: int, closed: bool = True) -> None:
    corners = [np.array(points, np.int32)]
    if thickness < 0:
        cv2.fillPoly(canvas, corners, (255,), cv2.LINE_AA)
    else:
        cv2.polylines(canvas, corners, closed, (255,), thickness, cv2.LINE_AA)


def render_up_arrow(rng: random.Random) -> Array:
    canvas = np.zeros((120, 100), np.uint8)
    shape = rng.choice(
        ["triangle", "triangle", "triangle", "chevron", "chevron", "line", "line", "block", "block", "dart"]
    )
    half_width, thickness = rng.randint(24, 40), rng.choice([-1, -1, -1, 4, 7])
    left, right = 50 - half_width, 50 + half_width
    if shape == "triangle":
        base = rng.randint(50, 85)
        _draw_polygon(canvas, [(left, base), (50, 12), (right, base)], thickness)
        if rng.random() < 0.1:
            canvas[20::12] = canvas[21::12] = canvas[22::12] = 0
    elif shape == "chevron":
        depth, thickness = rng.randint(25, 50), rng.randint(5, 14)
        for top in (12, 38)[: rng.choice([1, 1, 2])]:
            _draw_polygon(canvas, [(left, top + depth), (50, top), (right, top + depth)], thickness, False)
    elif shape == "line":
        base, thickness = rng.randint(38, 55), rng.randint(4, 14)
        _draw_polygon(canvas, [(left, base), (50, 12), (right, base)], thickness, False)
        cv2.line(canvas, (50, 14), (50, rng.randint(75, 108)), (255,), thickness)
    elif shape == "block":
        base, stem, end = rng.randint(45, 62), rng.randint(5, 17), rng.randint(78, 105)
        side = [(half_width, base), (stem, base), (stem, end)]
        _draw_polygon(
            canvas, [(50, 12), *((50 + x, y) for x, y in side), *((50 - x, y) for x, y in side[::-1])], thickness
        )
    else:
        _draw_polygon(canvas, [(left, 85), (50, 12), (right, 85), (50, rng.randint(50, 72))], thickness)
    return _trim_mask(canvas)


def _render_door_symbol(label: str, rng: random.Random) -> Array:
    arrow = np.rot90(render_up_arrow(rng), 1 if label == "open" else -1)
    height = len(arrow) + 2 * (margin := rng.randint(0, 14))
    half = np.pad(arrow, ((margin, margin), (0, rng.randint(3, 12))))
    bar = np.full((height, rng.randint(3, 10)), float(rng.random() < 0.65), np.float32)
    return np.hstack([half, bar, half[:, ::-1]])


def _render_symbol(label: str, rng: random.Random) -> Array:
    if label in ("open", "close"):
        return _render_door_symbol(label, rng)
    if label in ("up", "down"):
        return np.ascontiguousarray(render_up_arrow(rng)[:: 1 if label == "up" else -1])
    if label in _ICONS and rng.random() < 0.4:
        return render_text(rng.choice(_ICONS[label]), _find_fonts("MaterialIcons-Regular")[0])
    canvas = np.zeros((100, 100), np.uint8)
    thickness = rng.choice([-1, -1, -1, 3, 5, 7])
    if label == "alarm":
        waist = rng.randint(14, 25)
        outline = [(5, 16), (waist - 6, 22), (waist, 36), (waist + 3, 60), (rng.randint(28, 40), 74)]
        _draw_polygon(canvas, [(50 + x, y) for x, y in outline] + [(50 - x, y) for x, y in outline[::-1]], thickness)
        cv2.circle(canvas, (50, 80), 7, (255,), -1)
    elif label == "call":
        cv2.ellipse(canvas, (50, 58), (32, rng.randint(10, 20)), 0, 190, 350, (255,), rng.randint(8, 14))
        for x in (21, 79):
            cv2.ellipse(canvas, (x, 59), (12, 8), 0, 0, 360, (255,), -1)
        rotation = cv2.getRotationMatrix2D((50, 50), rng.choice([0, 45, 90, 90, 135, -45]), 1)
        canvas = np.asarray(cv2.warpAffine(canvas, rotation, (100, 100)))
    elif label == "fan":
        for angle in range(0, 360, rng.choice([90, 120])):
            center = (int(50 + 22 * np.cos(np.radians(angle))), int(50 + 22 * np.sin(np.radians(angle))))
            cv2.ellipse(canvas, center, (20, 10), angle + 20, 0, 360, (255,), thickness)
    else:
        cv2.circle(canvas, (50, 50), 38, (255,), 5)
        _draw_polygon(canvas, [(32, 32), (68, 68), (50, 50), (32, 68), (68, 32)], 8, False)
    return _trim_mask(canvas)


def render_star() -> Array:
    canvas = np.zeros((100, 100), np.uint8)
    angles = np.arange(10) * np.pi / 5
    radii = np.tile([46, 19], 5)
    _draw_polygon(canvas, list(zip(50 + radii * np.sin(angles), 50 - radii * np.cos(angles), strict=True)), -1)
    return _trim_mask(canvas)


def render_braille(rng: random.Random) -> Array:
    columns = (5, 14, 30, 39, 55, 64)[: rng.choice([4, 4, 6])]
    canvas = np.zeros((30, columns[-1] + 6), np.uint8)
    for x in columns:
        for y in (5, 14, 23):
            if rng.random() < 0.55:
                cv2.circle(canvas, (x, y), 3, (255,), -1)
    return canvas.astype(np.float32) / 255


def render_label(label: str, font: str, symbol_seed: int) -> Array:
    """Symbols with one `symbol_seed` share a design, as those of one panel do."""
    if label not in _WORDS:
        return render_text(label, font)
    rng = random.Random(symbol_seed)
    choice = rng.random()
    if label == "other":
        return render_random_icon(rng) if choice < 0.5 else render_text(rng.choice(_WORDS[label]), font)
    if choice < 0.04 and label in _CHINESE_WORDS:
        return render_text(rng.choice(_CHINESE_WORDS[label]), _find_fonts("wqy-microhei")[0])
    if choice < {"stop": 0.7, "up": 0.09, "down": 0.09}.get(label, 0.17):
        return render_text(rng.choice(_WORDS[label]), font)
    return _render_symbol(label, rng)
