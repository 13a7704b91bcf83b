"""The reader's head: a small network on the frozen, 8-bit backbone of train_reader.py."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

import labels

# The head's details: the press point as an offset from the crop's center in box sides, logits, and mean colors.
DETAIL_PRESS, DETAIL_LIT, DETAIL_PLATE, DETAIL_EMERGENCY, DETAIL_DISPLAY = slice(0, 2), 2, 3, 4, 5
DETAIL_DIRECTION, DETAIL_ORIENTATION, DETAIL_COLORS = slice(6, 9), slice(9, 17), slice(17, 26)
DETAIL_COUNT = 26
# Orientation k is the upright crop, mirrored left to right if k >= 4, and then turned clockwise k % 4 times.
ORIENTATION_COUNT = 8
_DROPOUT = 0.4  # High, since the features of real crops are those of memorized ones.
# The names of the backbone's tensors that the head takes, in the order of compute_features' parameters.
BACKBONE_TENSORS = [
    "crops",
    "/body/body.4/Relu_output_0_QuantizeLinear_Output",
    "/body/body.6/Relu_output_0_QuantizeLinear_Output",
    "/neck/neck.4/Relu_output_0",
    "logits",
    "details",
]


class Features(NamedTuple):
    maps: Tensor  # [n, 36, 256]
    hidden: Tensor
    logits: Tensor
    details: Tensor
    colors: Tensor


def compute_features(
    crops: Tensor, fine_map: Tensor, coarse_map: Tensor, hidden: Tensor, logits: Tensor, details: Tensor
) -> Features:
    maps = torch.cat([functional.avg_pool2d(fine_map.float(), 2), coarse_map.float()], 1).flatten(2).transpose(1, 2)
    blocks = functional.avg_pool2d(crops.float().permute(0, 3, 1, 2), 4)
    colors = [blocks.mean((2, 3)), blocks[..., 3:9, 3:9].mean((2, 3)), blocks[..., 1:11, 1:11].amax((2, 3))]
    return Features(maps, hidden, logits, details, (torch.cat(colors, 1) / 100 + 0.15).log())


class ReaderHead(nn.Module):
    """Corrects the backbone's logits and details, and adds the details that it lacks."""

    backbone_indices: Tensor
    logit_offsets: Tensor

    def __init__(self, backbone_labels: list[str]) -> None:
        """A label that is not in `backbone_labels` starts as an improbable "other"."""
        super().__init__()
        indices = [backbone_labels.index(n if n in backbone_labels else "other") for n in labels.VOCABULARY]
        self.register_buffer("backbone_indices", torch.tensor(indices))
        self.register_buffer(
            "logit_offsets", torch.tensor([-3.0 * (n not in backbone_labels) for n in labels.VOCABULARY])
        )
        self.embed_cell = nn.Linear(256, 32)
        self.embed_map = nn.Sequential(
            nn.BatchNorm1d(36 * 32), nn.ReLU(), nn.Dropout(_DROPOUT), nn.Linear(36 * 32, 128)
        )
        self.embed_summary = nn.Sequential(nn.BatchNorm1d(256 + 320 + 4 + 9), nn.Linear(256 + 320 + 4 + 9, 128))
        self.body = nn.Sequential(nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Dropout(_DROPOUT))
        self.label_corrections = nn.Linear(128, len(labels.VOCABULARY) - len(labels.FLOORS))
        self.details = nn.Linear(128, DETAIL_COLORS.start)
        for layer in (self.label_corrections, self.details):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, features: Features) -> tuple[Tensor, Tensor]:
        backbone_hidden = functional.dropout(features.hidden, _DROPOUT, self.training)
        summary = torch.cat([features.maps.mean(1), backbone_hidden, features.details, features.colors], 1)
        hidden = self.body(self.embed_map(self.embed_cell(features.maps).flatten(1)) + self.embed_summary(summary))
        corrections = functional.pad(self.label_corrections(hidden), (len(labels.FLOORS), 0))
        logits = features.logits.index_select(1, self.backbone_indices) + self.logit_offsets + corrections
        details = self.details(hidden) + functional.pad(features.details, (0, DETAIL_COLORS.start - 4))
        return logits, torch.cat([details, features.colors], 1)
