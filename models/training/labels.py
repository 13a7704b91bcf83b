"""The reader's vocabulary, and the numbering schemes of rendered panels."""

import random
import re
import string

SYMBOLS = ["open", "close", "alarm", "call", "stop", "up", "down", "fan"]
EMERGENCY = ["alarm", "call", "stop"]
# "" is a blank button, "either" a hall station's only button if it has no arrow, and "none" a crop without a button.
# "#" and "-" tell a telephone's keypad from a destination keypad.
UNNAMED = ["", "key", "other", "#", "-", "either", "none"]
HIGHEST_FLOOR = 129
_WORDS = [a + b for a in "BCGLMPRSU" for b in "ABCFGHLMPRT" if a + b != "UP"] + ["MZ", "EG"]
_PREFIXES = ["-", "B", "P", "L", "U", "G", "M", "S", "LG"]
FLOORS = (
    [str(n) for n in range(HIGHEST_FLOOR + 1)]
    + [f"{prefix}{n}" for prefix in _PREFIXES for n in range(1, 10)]
    + [f"{n}{suffix}" for suffix in "ABMRFNSEU" for n in range(1, 10)]
    + [f"{n}A" for n in (12, 13, 14, 23, 33)]
    + ["12B"]
    + [letter for letter in string.ascii_uppercase if letter not in "IOQXYZ"]
    + _WORDS
)
VOCABULARY = FLOORS + SYMBOLS + UNNAMED
INDEX = {label: i for i, label in enumerate(VOCABULARY)}
UNREADABLE = -1  # The class of a button whose label the source does not give.


def get_label_index(label: str) -> int:
    """Returns a label's class, or UNREADABLE. Rare names count as "other"."""
    return UNREADABLE if label == "?" else INDEX.get(label, INDEX["other"])


def split_label(label: str) -> list[str]:
    """Splits a label into the features whose scores add up to its logit.

    Labels share features, so that 47 is learned from 41 and from 17.
    """
    if label not in FLOORS:
        return [f"symbol:{label}"]
    shape = re.sub("[A-Z]", "a", re.sub("[0-9]", "9", label))
    return [f"shape:{shape}"] + [f"{len(label)}:{i}:{c}" for i, c in enumerate(label)] + [f"has:{c}" for c in label]


def sample_unknown_label(rng: random.Random) -> str:
    """Draws a short name that is most likely outside the vocabulary, so that it is not read as a near miss."""
    return "".join(rng.choices(string.ascii_uppercase + "123", k=rng.randint(1, 2))) + rng.choice(
        string.ascii_uppercase
    )


def sample_floor_sequence(rng: random.Random, count: int) -> list[str]:
    """Draws `count` floors from the lowest up, as some building would number them."""
    if rng.random() < 0.14:
        return [sample_unknown_label(rng) if rng.random() < 0.12 else label for label in rng.sample(FLOORS, count)]
    floors: list[str] = []
    number = rng.randint(2, 45) if rng.random() < 0.8 else rng.randint(40, 95)
    if rng.random() < 0.6:
        prefix = rng.choice(["B", "B", "B", "-", "-", "P", "LG"])
        floors += [f"{prefix}{n}" for n in range(rng.choice([0, 0, 1, 2, 3, 4]), 0, -1)]
        floors += rng.choice(
            [[], [], ["G"], ["G"], ["0"], ["L"], ["LG", "G"], ["B", "G"], ["G", "M"], ["G", "UG"], ["B"]]
        )
        number = 2 if floors[-1:] == ["L"] else 1
    elif rng.random() < 0.4:
        floors.append(rng.choice(["G", "1", "L"]))
    skipped = rng.choice([[], [], [], [13], [4, 13, 14, 24, 34], [4, 14]])
    step = 2 if rng.random() < 0.05 else 1
    while len(floors) < count:
        if number not in skipped:
            floors.append(str(number % (HIGHEST_FLOOR + 1)))
        elif number == 13 and rng.random() < 0.3:
            floors.append("12A")
        number += step + (rng.randint(1, 9) if rng.random() < 0.03 else 0)
    floors = floors[:count]
    if rng.random() < 0.08:
        floors[-1] = rng.choice(["R", "PH", "R", "T", "M"])
    return floors
