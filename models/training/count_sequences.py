"""Counts which label follows which on real panels, for the hidden Markov model of `klingbeil`."""

import argparse
import itertools
import json
from collections import Counter
from pathlib import Path

import dataset
import labels
from dataset import Annotation


def _group_into_lines(annotations: list[Annotation], axis: int) -> list[list[Annotation]]:
    """Groups annotations into rows (axis 1) or columns (axis 0), each in ascending order."""
    lines: list[list[Annotation]] = []
    for annotation in sorted(annotations, key=lambda m: m.box[axis]):
        if not lines or annotation.box[axis] - lines[-1][-1].box[axis] > annotation.box[2 + axis] / 2:
            lines.append([])
        lines[-1].append(annotation)
    return [sorted(line, key=lambda m: m.box[1 - axis]) for line in lines]


def _get_label_sequence(annotations: list[Annotation]) -> list[str]:
    """The labels in whichever of the eight reading orders counts up most often. "" is no floor."""
    orders = [
        [
            annotation.label if annotation.label in labels.FLOORS else ""
            for line in _group_into_lines(annotations, axis)[::outer]
            for annotation in line[::inner]
        ]
        for axis, outer, inner in itertools.product((1, 0), (-1, 1), (1, -1))
    ]
    return max(
        orders, key=lambda order: sum(a.isdigit() and b == str(int(a) + 1) for a, b in itertools.pairwise(order))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    for sample in dataset.load_real_samples(args.real):
        annotations = [m for m in sample.annotations if m.category == dataset.BUTTON and m.label not in ("", "?")]
        if not sample.is_validation:
            counts.update(itertools.pairwise(["", *_get_label_sequence(annotations)]))
    args.out.write_text(json.dumps([[*pair, n] for pair, n in sorted(counts.items())], separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
