"""The layout network: a graph network over all of an image's boxes.

Floors lie on a number line. For each pair of neighbors, the network predicts the step between their floors from the
steps between other pairs with the same offset. Each box then weighs the floors that its neighbors imply against the
reader's distribution. The same node states say which boxes are plates, and of which buttons; which are emergency
buttons; and what kind of panel each box belongs to.
"""

import math
import re
from typing import NamedTuple

import torch
from torch import Tensor, nn

import labels
import reader_head

NEIGHBOR_COUNT = 8
ROUND_COUNT = 3
# A box's columns: center, size, the detector's button, keyhole and display scores, and the distances to the left, top,
# right and bottom edges of the image. Lengths are in pixels.
BOX_COLUMN_COUNT = 11
_LOWEST_FLOOR, _MAX_STEP, _DFT_LENGTH = -9, 14, 156
_NEAR_GROUND = {"G": 0, "GF": 0, "L": 1, "B": -1, "LG": -1}
_STATE_SIZE, _EDGE_SIZE = 64, 48


def _get_floor_number(label: str) -> int | None:
    if label.isdigit():
        return int(label)
    if match := re.fullmatch(r"(-|B|P|LG)(\d)", label):
        return -int(match[2])
    return _NEAR_GROUND.get(label)


def _get_label_family(label: str) -> str:
    if label in (*labels.SYMBOLS, *labels.UNNAMED, *_NEAR_GROUND, *"0123456789MR", "10", "13", "B1", "UG"):
        return label
    return re.sub(r"\d", "n", label) if re.fullmatch(r"[-BP]?\d+", label) else "rare"


def _make_mlp(input_size: int, hidden_size: int, output_size: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(input_size, hidden_size), nn.ReLU(), nn.Linear(hidden_size, output_size))


class _ElementwiseMlp(nn.Module):
    """Maps equally shaped features to one score per element. Stacking them on the first axis avoids strided copies."""

    def __init__(self, feature_count: int) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(feature_count, 12), nn.Linear(12, 1, bias=False)

    def forward(self, features: list[Tensor]) -> Tensor:
        hidden = torch.addmm(self.hidden.bias[:, None], self.hidden.weight, torch.stack(features).flatten(1)).relu()
        return (self.output.weight @ hidden).reshape_as(features[0])


def _make_dft_basis(positions: Tensor) -> Tensor:
    """Returns [position, cosines then sines]."""
    angles = positions[:, None] * torch.arange(_DFT_LENGTH // 2 + 1) * (2 * math.pi / _DFT_LENGTH)
    return torch.cat([angles.cos(), angles.sin()], 1)


class Graph(NamedTuple):
    adjacency: Tensor  # [row, box, neighbor, box]: one-hot, or zero where a box has fewer neighbors.
    geometry: Tensor  # [row, box, neighbor, feature]
    similarity: Tensor  # [row, edge, edge]: how alike two edges' offsets are.
    local_similarity: Tensor  # The same, discounted by the distance between the edges.
    same_image: Tensor  # [row, box, box]

    def gather_neighbors(self, values: Tensor) -> Tensor:
        return (self.adjacency.flatten(1, 2) @ values).reshape(values.shape[0], -1, NEIGHBOR_COUNT, values.shape[2])


def _build_graph(boxes: Tensor, image_ids: Tensor) -> Graph:
    centers, sizes, scores = boxes[..., :2], boxes[..., 2:4], boxes[..., 4]
    same_image = (image_ids[:, :, None] == image_ids[:, None]).float()
    positions = torch.ones_like(scores).cumsum(1) - 1
    is_self = (positions[:, :, None] == positions[:, None]).float()
    offsets = (centers[:, None] - centers[:, :, None]) / (sizes[:, None] + sizes[:, :, None]) * 2
    distances = offsets.square().sum(3).sqrt()
    padding = torch.zeros_like(distances[..., :1]).repeat(1, 1, NEIGHBOR_COUNT) + 99  # For images with few boxes.
    lengths, neighbors = torch.cat([distances + 1e3 * (1 + is_self - same_image), padding], 2).topk(
        NEIGHBOR_COUNT, largest=False
    )
    adjacency = ((neighbors[..., None] == positions[:, None, None]) & (lengths[..., None] < 20)).float()
    offset, lengths = adjacency @ offsets, lengths.clamp(0.05, 20)[..., None]
    in_row = ((offsets[..., 1].abs() < 0.5) * same_image * scores[:, None]).sum(2)
    geometry = [
        (offset / 2).tanh(),
        (offset * 2).tanh(),
        offset / lengths,
        offset.abs() / lengths,
        lengths.log(),
        lengths[:, :, :1] / lengths,
        adjacency @ (sizes.log()[:, None] - sizes.log()[:, :, None]) * 3,
        adjacency @ (in_row.log1p()[:, None, :, None] + 0 * distances[..., None]),
    ]
    # An edge that touches the box in question does not vote on that box's edges.
    edges, targets = offset.flatten(1, 2), adjacency.flatten(1, 2)
    sources = is_self[:, :, None].repeat(1, 1, NEIGHBOR_COUNT, 1).flatten(1, 2)
    norms = edges.square().sum(2, keepdim=True)
    differences = (norms + norms.transpose(1, 2) - 2 * edges @ edges.transpose(1, 2)) / (0.06 + 0.03 * norms)
    may_vote = (sources @ (same_image - is_self) @ sources.transpose(1, 2)) * (
        sources @ (1 - is_self) @ targets.transpose(1, 2)
    )
    similarity = (-differences.clamp(0, 30)).exp() * may_vote
    proximity = sources @ (1 / (1 + distances.square() / 9)) @ sources.transpose(1, 2)
    return Graph(adjacency, torch.cat(geometry, 3), similarity, similarity * proximity, same_image)


class LayoutOutput(NamedTuple):
    label_logits: Tensor  # What the box itself shows; "" for a blank button beside a plate.
    role_logits: Tensor  # A button; a plate whose button is not among the boxes; the plate of each neighbor.
    kind_logits: Tensor
    emergency_logits: Tensor
    lit_logits: Tensor
    adjacency: Tensor


class Layout(nn.Module):
    """Takes boxes and the reader's probabilities and details as [row, box, column]. A row may hold several images."""

    families: Tensor
    floors: Tensor
    floor_indices: Tensor
    is_numbered: Tensor
    floor_basis: Tensor
    step_basis: Tensor
    inverse_weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        line = range(_LOWEST_FLOOR, labels.HIGHEST_FLOOR + 1)
        families = sorted({_get_label_family(label) for label in labels.VOCABULARY})
        inverse_weights = torch.tensor([1.0, *[2.0] * (_DFT_LENGTH // 2 - 1), 1.0]) / _DFT_LENGTH
        floors = torch.tensor([[float(_get_floor_number(label) == n) for n in line] for label in labels.VOCABULARY])
        for name, value in {
            "families": torch.tensor(
                [[float(_get_label_family(label) == f) for f in families] for label in labels.VOCABULARY]
            ),
            "floors": floors,
            "floor_indices": floors.argmax(1),
            "is_numbered": floors.sum(1),
            "floor_basis": _make_dft_basis(torch.arange(len(line))),
            "step_basis": _make_dft_basis(torch.arange(-_MAX_STEP, _MAX_STEP + 1)),
            "inverse_weights": inverse_weights.repeat(2),
        }.items():
            self.register_buffer(name, value, persistent=False)
        self.embed_box = _make_mlp(2 * len(families) + 19, _STATE_SIZE, _STATE_SIZE)
        self.embed_belief = nn.Linear(len(families), _STATE_SIZE)
        self.normalize = nn.LayerNorm(_STATE_SIZE)
        self.embed_geometry = _make_mlp(13, _EDGE_SIZE, _EDGE_SIZE)
        self.embed_endpoints = nn.Linear(_STATE_SIZE, 2 * _EDGE_SIZE)
        self.update_edge = nn.Sequential(nn.ReLU(), nn.Linear(_EDGE_SIZE, _EDGE_SIZE), nn.ReLU())
        self.embed_global = nn.Sequential(nn.Linear(_STATE_SIZE, 32), nn.ReLU())
        self.update_state = nn.Sequential(
            nn.Dropout(0.1), _make_mlp(_STATE_SIZE + 2 * _EDGE_SIZE + 64 + 3, 96, _STATE_SIZE)
        )
        self.step_prior = nn.Linear(_EDGE_SIZE, 2 * _MAX_STEP + 2)
        self.score_step = _ElementwiseMlp(5)
        self.family_terms = nn.Linear(_STATE_SIZE, 2 * len(families))
        self.score_label = _ElementwiseMlp(8)
        self.box_outputs = nn.Linear(_STATE_SIZE, 7)
        self.score_plate_edge = nn.Linear(_EDGE_SIZE, 1)
        self.compare_lamps = _make_mlp(24, 32, 17)
        self.score_lamp = _make_mlp(16 + 12, 32, 1)

    def _imply_floors(self, graph: Graph, belief: Tensor, edges: Tensor) -> Tensor:
        """Returns each neighbor's implied distribution of this box's floor. Shifts along the line are done by DFT."""
        spectrum = belief @ self.floors @ self.floor_basis
        (own_cos, own_sin), (cos, sin) = spectrum[:, :, None].chunk(2, 3), graph.gather_neighbors(spectrum).chunk(2, 3)
        correlation = torch.cat([own_cos * cos + own_sin * sin, own_cos * sin - own_sin * cos], 3)
        steps = ((correlation * self.inverse_weights) @ self.step_basis.T).relu().flatten(1, 2)
        prior = self.step_prior(edges)
        votes = [(kernel @ steps).reshape_as(prior[..., 1:]) for kernel in (graph.similarity, graph.local_similarity)]
        features = [f for v in votes for f in (v.log1p(), v / (v.sum(3, keepdim=True) + 0.3))]
        logits = prior[..., 1:] + 4 * self.score_step([*features, prior[..., 1:] / 4]) + 5 * features[1]
        step_cos, step_sin = (torch.cat([prior[..., :1] + 3, logits], 3).softmax(3)[..., 1:] @ self.step_basis).chunk(
            2, 3
        )
        product = torch.cat([cos * step_cos + sin * step_sin, sin * step_cos - cos * step_sin], 3)
        return ((product * self.inverse_weights) @ self.floor_basis.T).relu()

    def _score_lamps(self, graph: Graph, probabilities: Tensor, details: Tensor) -> Tensor:
        """Compares each box's colors with its neighbors', since lamp and button colors differ between lifts."""
        is_floor = probabilities[..., : len(labels.FLOORS)].sum(2, keepdim=True)
        logits = details[..., reader_head.DETAIL_LIT : reader_head.DETAIL_PLATE + 1].clamp(-8, 8) / 4
        own = torch.cat([details[..., reader_head.DETAIL_COLORS], logits, is_floor], 2)
        differences = own[:, :, None] - graph.gather_neighbors(own)
        comparisons = self.compare_lamps(torch.cat([differences, differences.abs()], 3) * 3)
        weights = comparisons[..., :1].sigmoid() * graph.adjacency.sum(3, keepdim=True)
        pooled = (comparisons[..., 1:].tanh() * weights).sum(2) / (weights.sum(2) + 0.3)
        lit_logits: Tensor = self.score_lamp(torch.cat([pooled, own], 2))[..., 0]
        return lit_logits

    def forward(self, boxes: Tensor, probabilities: Tensor, details: Tensor, image_ids: Tensor) -> LayoutOutput:
        graph = _build_graph(boxes, image_ids)
        sizes, scores = boxes[..., 2:4], boxes[..., 4:5]
        box_count = graph.same_image.sum(2, keepdim=True)
        log_probabilities, family_probabilities = (probabilities + 1e-6).log(), probabilities @ self.families
        margins = (boxes[..., 7:] / torch.cat([sizes, sizes], 2)).clamp(-0.2, 4)
        features = [
            family_probabilities,
            (family_probabilities + 1e-3).log() / 7 + 1,
            boxes[..., 4:7],
            (margins / 2).tanh(),
            (margins.amin(2, keepdim=True) * 8).tanh(),
            (sizes.clamp(8, 50) / 22).log(),
            (sizes[..., :1] / sizes[..., 1:]).log(),
            details[..., reader_head.DETAIL_PRESS] * 4,
            details[..., reader_head.DETAIL_PLATE : reader_head.DETAIL_DISPLAY + 1].clamp(-8, 8) / 4,
            details[..., reader_head.DETAIL_ORIENTATION].log_softmax(2)[..., :1].clamp(min=-6) / 3,
            probabilities.amax(2, keepdim=True),
            scores - graph.same_image @ scores / box_count,
        ]
        state, geometry = self.embed_box(torch.cat(features, 2)), self.embed_geometry(graph.geometry)
        has_neighbor, belief = graph.adjacency.sum(3, keepdim=True), probabilities
        for _ in range(ROUND_COUNT):
            node = self.normalize(state + self.embed_belief(belief @ self.families))
            source, target = self.embed_endpoints(node).chunk(2, 2)
            edges = self.update_edge(geometry + source[:, :, None] + graph.gather_neighbors(target)) * has_neighbor
            implied = self._imply_floors(graph, belief, edges)
            pooled = torch.stack([implied.sum(2), (30 * implied).log1p().sum(2) / 4, implied.amax(2)])
            messages = (pooled.gather(3, self.floor_indices.expand(*pooled.shape[:3], -1)) * self.is_numbered).unbind(0)
            claimed = (graph.same_image @ belief - belief).clamp(0, 2)
            agreement = [(m * probabilities).sum(2, keepdim=True) for m in (messages[1], messages[2], claimed)]
            total = graph.same_image @ self.embed_global(node)
            summary = [node, edges.sum(2) / 4, edges.amax(2), total / box_count, total.log1p(), *agreement]
            state = state + self.update_state(torch.cat(summary, 2))
            bias, gate = (half @ self.families.T for half in self.family_terms(self.normalize(state)).chunk(2, 2))
            label_features = [log_probabilities / 4, probabilities, *messages, claimed, bias, gate]
            label_logits = log_probabilities + bias + messages[1] + 3 * self.score_label(label_features)
            belief = label_logits.softmax(2)
        outputs = self.box_outputs(self.normalize(state))
        edge_logits = (self.score_plate_edge(edges) - 4 - 50 * (1 - has_neighbor))[..., 0]
        role_logits = torch.cat([outputs[..., :1], outputs[..., 1:2] - 3, edge_logits + outputs[..., 1:2]], 2)
        lit_logits = self._score_lamps(graph, probabilities, details)
        return LayoutOutput(label_logits, role_logits, outputs[..., 2:6], outputs[..., 6], lit_logits, graph.adjacency)


def resolve_plates(output: LayoutOutput) -> tuple[Tensor, Tensor, Tensor]:
    """Gives each blank button the label of its plate.

    Returns the probability that a box shows each label or has it from a plate; that it is a plate; and
    [row, button, plate], that it has its label from that plate.
    """
    own, roles = output.label_logits.softmax(2), output.role_logits.softmax(2)
    links = (roles[:, :, None, 2:] @ output.adjacency)[:, :, 0].transpose(1, 2)
    blank_index = labels.INDEX[""]
    blank, linked = own[..., blank_index : blank_index + 1], links.sum(2, keepdim=True)
    transferred = torch.minimum(blank, linked)
    links = links * transferred / (linked + 1e-6)
    kept = torch.cat([own[..., :blank_index], blank - transferred, own[..., blank_index + 1 :]], 2)
    return kept + links @ own, 1 - roles[..., 0], links
