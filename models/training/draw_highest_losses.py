"""Draws the real training crops that the reader disagrees with most, each as "truth/read", to find wrong labels."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch

import dataset
import inference
import labels
import train_reader


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path)
    parser.add_argument("reader", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    reader = inference.load_session(args.reader)
    scored = []
    for patch in train_reader.extract_patches([p for p in dataset.load_real_samples(args.real) if not p.is_validation]):
        crop = train_reader.sample_crop(patch, None)[0]
        probabilities = torch.from_numpy(reader.run(None, {"crops": crop[None]})[0][0]).softmax(0)
        caption = f"{patch[1].label}/{labels.VOCABULARY[int(probabilities.argmax())]}"
        scored.append((float(probabilities[labels.get_label_index(patch[1].label)]), caption, crop))
    scored.sort(key=lambda entry: entry[0])
    tiles = [
        cv2.putText(cv2.resize(crop, (96, 96)), text, (0, 11), 0, 0.4, (0, 255, 0)) for _, text, crop in scored[:60]
    ]
    cv2.imwrite(str(args.out), np.vstack([np.hstack(tiles[i : i + 12]) for i in range(0, 60, 12)]))


if __name__ == "__main__":
    main()
