"""Masking and redaction, with the real person detector, on a drawn figure that it takes for a person."""

import base64
import csv
import io
import json
import random
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD
from PIL import Image, ImageDraw

MODELS = BUILD / "share/bellhop"
PERSON_X = 260
PERSON_BOX = (PERSON_X - 50, 46, PERSON_X + 50, 340)

pytestmark = pytest.mark.skipif(not (MODELS / "people.int8.onnx").exists(), reason="needs the person detector")


def draw_room(seed):
    generator = random.Random(seed)
    image = Image.new("RGB", (640, 360), (205, 200, 190))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 290, 640, 360), (120, 110, 100))
    for _ in range(60):
        x, y = generator.randrange(620), generator.randrange(260)
        color = tuple(generator.randrange(256) for _ in range(3))
        draw.rectangle((x, y, x + generator.randrange(6, 30), y + generator.randrange(6, 30)), color)
    return image


def draw_person(image, x=PERSON_X):
    draw = ImageDraw.Draw(image)
    skin, shirt, trousers = (215, 160, 130), (170, 35, 40), (35, 45, 85)
    for side in (-1, 1):
        draw.line([(x + 14 * side, 205), (x + 20 * side, 268), (x + 24 * side, 330)], trousers, 25, "curve")
        draw.ellipse((x + 28 * side - 18, 324, x + 28 * side + 18, 340), (20, 20, 20))
        draw.line([(x + 28 * side, 112), (x + 44 * side, 158), (x + 42 * side, 200)], shirt, 16, "curve")
        draw.ellipse((x + 42 * side - 7, 198, x + 42 * side + 7, 218), skin)
    draw.rectangle((x - 7, 88, x + 7, 108), skin)
    draw.polygon([(x - 33, 108), (x, 101), (x + 33, 108), (x + 27, 210), (x - 27, 210)], shirt)
    draw.ellipse((x - 19, 46, x + 19, 84), (50, 30, 20))
    draw.ellipse((x - 16, 56, x + 16, 96), skin)
    for side in (-1, 1):
        draw.ellipse((x + 7 * side - 2, 70, x + 7 * side + 2, 74), (30, 20, 20))
    draw.line((x - 5, 86, x + 5, 86), (140, 60, 60), 2)
    return image


def start_server(shell, *flags, store="maps.db"):
    """Starts a server with the default masking."""
    shell.env.pop("BELLHOP_MASKING", None)
    server = shell.start_process("bellhop-server", "--db", store, "--listen", "127.0.0.1:0", *flags)
    shell.env["BELLHOP_SERVER"] = server.address
    return server


def write_manifest(directory, name, images, **columns):
    """Saves `images`, by file name, and returns the name of their manifest."""
    with (directory / f"{name}.csv").open("w") as file:
        writer = csv.DictWriter(file, ["image", "place", *columns.keys() - {"place"}])
        writer.writeheader()
        for file_name, image in images.items():
            image.save(directory / file_name, quality=90)
            writer.writerow({"image": file_name, "place": "hall", **columns})
    return f"{name}.csv"


def export_views(shell, map_name, column="image"):
    """Returns the exported files of `column`, in order of import."""
    directory = shell.directory / f"export-{len(list(shell.directory.glob('export-*')))}"
    shell("bellhop", "map", "export", map_name, directory)
    with (directory / "map.csv").open() as file:
        return [directory / row[column] for row in csv.DictReader(file)]


def is_masked(path, box=PERSON_BOX):
    return np.ptp(np.asarray(Image.open(path).convert("RGB").crop(box))) < 8


def has_keypoint_on_person(store, view_id):
    """Parses the stored features: the image's size, a count, and x, y, scale and angle for each keypoint."""
    with sqlite3.connect(f"file:{store}?mode=ro", uri=True) as connection:
        (data,) = connection.execute("SELECT data FROM features WHERE view_id = ?", [view_id]).fetchone()
    width, height, count = np.frombuffer(data, "<i4", 3)
    assert (width, height) == (640, 360)
    assert count > 20
    x, y = (np.frombuffer(data, "<f4", 4 * count, 12).reshape(-1, 4)[:, :2] * width + [width / 2, height / 2]).T
    left, top, right, bottom = PERSON_BOX
    return bool(np.any((x > left - 20) & (x < right + 20) & (y > top - 20) & (y < bottom + 20)))


def test_import_masks_people_and_keeps_other_images_byte_for_byte(bare_shell):
    shell, directory = bare_shell, bare_shell.directory
    start_server(shell)
    Image.fromarray(np.full((360, 640), 2000, np.uint16)).save(directory / "depth.png")
    images = {"empty.jpg": draw_room(0), "guest.png": draw_person(draw_room(1))}
    manifest = write_manifest(directory, "tour", images, depth="depth.png")
    (counts,) = shell.run_json("bellhop", "map", "import", "site", manifest)
    assert (counts["added"], counts["masked"]) == (2, 1)

    empty, guest = export_views(shell, "site")
    assert empty.read_bytes() == (directory / "empty.jpg").read_bytes()
    assert is_masked(guest)
    assert not is_masked(guest, (400, 0, 640, 260))
    depth = Image.open(export_views(shell, "site", "depth")[1])
    assert (np.asarray(depth.crop(PERSON_BOX)).max(), depth.getpixel((600, 100))) == (0, 2000)
    assert has_keypoint_on_person(directory / "maps.db", 1)
    assert not has_keypoint_on_person(directory / "maps.db", 2)
    (answer,) = shell.run_json("bellhop", "localize", "--map", "site", "guest.png")
    assert answer["candidates"][0]["view_name"] == "guest.png"

    # The original, its export and a relabeled original are all recognized as the stored view.
    assert shell.run_json("bellhop", "map", "import", "site", manifest)[0]["known"] == 2
    assert shell.run_json("bellhop", "map", "import", "site", guest.parents[1])[0]["known"] == 2
    relabeled = write_manifest(directory, "relabeled", images, depth="depth.png", place="lobby")
    (counts,) = shell.run_json("bellhop", "map", "import", "site", relabeled)
    assert (counts["added"], counts["updated"]) == (0, 2)

    # The masks travel with the file.
    shell("bellhop", "map", "import", "copy", guest.parents[1])
    assert export_views(shell, "copy")[1].read_bytes() == guest.read_bytes()
    assert not has_keypoint_on_person(directory / "maps.db", 4)


def test_missing_detector_refuses_import_unless_masking_is_off(bare_shell):
    shell, directory = bare_shell, bare_shell.directory
    shutil.copytree(MODELS, directory / "models", ignore=shutil.ignore_patterns("people.*"))
    start_server(shell, "--models", "models")
    manifest = write_manifest(directory, "tour", {"guest.jpg": draw_person(draw_room(1))})
    assert "person detector" in shell("bellhop", "map", "import", "site", manifest, check=False)
    assert shell.run_json("bellhop", "map", "list") == []

    shell("bellhop", "map", "settings", "site", "--create", "--masking", "off")
    shell("bellhop", "map", "import", "site", manifest)
    assert export_views(shell, "site")[0].read_bytes() == (directory / "guest.jpg").read_bytes()
    assert "person detector" in shell("bellhop", "map", "import", "other", manifest, check=False)
    assert "person detector" in shell("bellhop", "map", "redact", "site", "--yes", check=False)


def test_rollback_leaves_settings(bare_shell):
    start_server(bare_shell)
    bare_shell("bellhop", "map", "settings", "site", "--create", "--masking", "off", "--collect-frames", "on")
    bare_shell("bellhop", "map", "settings", "site", "--masking", "on", "--collect-frames", "off")
    bare_shell("bellhop", "map", "rollback", "site", 1, "--yes")
    assert bare_shell.run_json("bellhop", "map", "settings", "site") == [{"mask_people": True, "collect_frames": False}]


def import_panel(shell, name, seed):
    """Adds a panel with a person behind its two buttons through an export directory. Returns its image."""
    image = io.BytesIO()
    draw_person(draw_room(seed)).save(image, "JPEG")
    buttons = [
        {"label": label, "box": {"x": x, "y": 140, "width": 40, "height": 40}, "press_pixel": {"x": x + 20, "y": 160}}
        for label, x in (("1", 240), ("2", 320))
    ]
    panel = {
        "lift": "main",
        "name": name,
        "buttons": buttons,
        "image": {"data": base64.b64encode(image.getvalue()).decode()},
        "image_region": {"width": 640, "height": 360},
    }
    directory = shell.directory / f"panel-{name}"
    directory.mkdir()
    (directory / "map.csv").write_text("image\n")
    (directory / "map.json").write_text(json.dumps({"panels": [panel]}))
    shell("bellhop", "map", "import", "site", directory)
    return image.getvalue()


def export_panel_images(shell):
    directory = export_views(shell, "site")[0].parents[1]
    panels = json.loads((directory / "map.json").read_text())["panels"]
    return [io.BytesIO(base64.b64decode(panel["image"]["data"])) for panel in panels]


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_redaction_erases_people_from_every_version_and_from_the_files(bare_shell, backend, request):
    shell, directory = bare_shell, bare_shell.directory
    postgres = request.getfixturevalue("postgres") if backend == "postgres" else None
    start_server(shell, store=postgres.create_database() if postgres else "maps.db")
    shell("bellhop", "map", "settings", "site", "--create", "--masking", "off")
    names = ["live.jpg", "rolled-back.jpg", "staged.jpg"]
    manifests = [write_manifest(directory, name, {name: draw_person(draw_room(i))}) for i, name in enumerate(names)]
    shell("bellhop", "map", "import", "site", manifests[0])
    shell("bellhop", "map", "import", "site", write_manifest(directory, "empty", {"empty.jpg": draw_room(3)}))
    originals = [import_panel(shell, "live", 0)]
    kept_version = shell.run_json("bellhop", "map", "show", "site")[0]["version_id"]
    shell("bellhop", "map", "import", "site", manifests[1])
    originals.append(import_panel(shell, "rolled-back", 1))
    shell("bellhop", "map", "rollback", "site", kept_version, "--yes")
    shell("bellhop", "map", "import", "site", manifests[2], "--stage")
    shell("bellhop", "localize", "--map", "site", "live.jpg")  # Fills the feature cache.
    originals += [(directory / name).read_bytes() for name in names]

    def count_originals_on_disk():
        if postgres:
            postgres.run_tool("psql", postgres.url, "-c", "CHECKPOINT")
        paths = Path(postgres.directory).glob("data/base/*/*") if postgres else directory.glob("maps.db*")
        files = [path.read_bytes() for path in paths]
        pieces = [[data[i : i + 48] for i in range(len(data) // 3, 2 * len(data) // 3, 1000)] for data in originals]
        return sum(any(piece in file for piece in image_pieces for file in files) for image_pieces in pieces)

    assert count_originals_on_disk() == len(originals)
    assert "--yes" in shell("bellhop", "map", "redact", "site", check=False)
    (preview,) = shell.run_json("bellhop", "map", "redact", "site", "--dry-run")
    assert count_originals_on_disk() == len(originals)
    (counts,) = shell.run_json("bellhop", "map", "redact", "site", "--yes")
    assert counts == preview
    assert (counts["examined_view_count"], counts["masked_view_count"], counts["masked_panel_count"]) == (4, 3, 2)
    assert count_originals_on_disk() == 0
    if not postgres:
        assert not has_keypoint_on_person(directory / "maps.db", 1)
    assert "RedactMap" in shell("bellhop", "map", "history", "site")
    assert "masked in 0 of 4 views" in shell("bellhop", "map", "redact", "site", "--yes")

    shell("bellhop", "map", "rollback", "site", kept_version + 2, "--yes")
    shell("bellhop", "map", "publish", "site")
    live, empty, rolled_back, staged = export_views(shell, "site")
    assert [is_masked(path) for path in (live, rolled_back, staged)] == [True] * 3
    assert empty.read_bytes() == (directory / "empty.jpg").read_bytes()
    head, button_edge = (PERSON_X - 20, 46, PERSON_X + 20, 100), (230, 130, 250, 150)
    assert [(is_masked(image, head), is_masked(image, button_edge)) for image in export_panel_images(shell)] == [
        (True, False)
    ] * 2
    for name in names:
        assert shell.run_json("bellhop", "localize", "--map", "site", name)[0]["candidates"][0]["view_name"] == name
    assert shell.run_json("bellhop", "map", "import", "site", manifests[0])[0]["known"] == 1
