"""Writes the photos that training holds out as a COCO file, for choosing thresholds with `bellhop eval`."""

import argparse
import json
from pathlib import Path

import dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    coco = json.loads((args.real / "annotations.json").read_text())
    pairs = zip(coco["images"], dataset.load_real_samples(args.real), strict=True)
    images = [image | {"file_name": str(sample.path.resolve())} for image, sample in pairs if sample.is_validation]
    ids = {image["id"] for image in images}
    annotations = [a for a in coco["annotations"] if a["image_id"] in ids]
    args.out.write_text(json.dumps({"images": images, "annotations": annotations}))


if __name__ == "__main__":
    main()
