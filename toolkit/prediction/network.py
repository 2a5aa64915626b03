"""The multi-scale Transformer, eqs. 14-17, as a function of weights with a member dimension."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, scaled_dot_product_attention, softplus

from toolkit.learning.networks import Layers, new_layers, perceptron
from toolkit.prediction.sensors import Readings, Sensors, centred, linear_weights, square
from toolkit.settings.prediction import TransformerConfig

WAVELENGTHS = (8.0, 32.0)
"""Steps, of the spatial encoding."""

_QUERIES = 4
_FIRST_PENALTY = -3.0
"""Before the softplus that keeps it positive: 0.05 for each step."""


def attention(query: Tensor, key: Tensor, value: Tensor, rates: Tensor, gaps: Tensor) -> Tensor:
    """softmax(QKᵀ/√d_k - λ₁ |t - s| - λ₂ ‖p_t - p_s‖) V for each head (eq. 17).

    Args:
        query: (members, rows, queries, width).
        key: (members, rows, keys, width), as is `value`.
        rates: (members, heads, 2) λ₁ and λ₂.
        gaps: (members or 1, rows or 1, 2, queries, keys) gaps in time and in space.
    """
    members, rows = query.shape[:2]
    lag, distance = gaps[:, :, None].unbind(3)
    for_lag, for_distance = (-rates)[:, None, :, None, None].unbind(-1)
    penalty = torch.addcmul(for_lag * lag, for_distance, distance).expand(-1, rows, -1, -1, -1)
    query, key, value = (
        part.flatten(0, 1).unflatten(-1, (rates.shape[1], -1)).transpose(1, 2)
        for part in (query, key, value)
    )
    mixed = scaled_dot_product_attention(query, key, value, penalty.flatten(0, 1).to(query.dtype))
    return mixed.transpose(1, 2).flatten(2).unflatten(0, (members, rows))


class Network(nn.Module):
    """The encoder's tokens are patches of two by two nodes, through all maps. The decoder has a
    token for each quarter of the window, and attends to the patches and the vessel's wake.

    It predicts what persistence misses, from currents divided by their own strength.
    """

    patch_places: Tensor
    query_places: Tensor
    patch_gaps: Tensor
    lags: Tensor
    frequencies: Tensor

    def __init__(self, sensors: Sensors, config: TransformerConfig) -> None:
        super().__init__()
        self.sensors, self.config, given = sensors, config, sensors.config
        patches = square(centred(given.nodes // 2, 2 * given.spacing))
        ages = torch.tensor([given.map_ages[0]] * len(patches) + list(range(given.history)))
        apart = torch.cdist(patches, patches)
        for name, value in {
            "patch_places": patches,
            "query_places": square(centred(2, given.window / 2)),
            "patch_gaps": torch.stack([torch.zeros_like(apart), apart])[None, None],
            "lags": given.horizon + ages,
            "frequencies": 2 * math.pi / torch.tensor(WAVELENGTHS),
        }.items():
            self.register_buffer(name, value)

    def new_layers(self, generators: Sequence[torch.Generator]) -> Layers:
        """Fresh weights, in the order in which `forward` takes them."""
        config, given, width = self.config, self.sensors.config, self.config.width
        maps, members = len(given.map_ages), len(generators)

        def dense(*sizes: int) -> Layers:
            return new_layers(sizes, generators)

        def blocks(count: int) -> Iterator[Tensor]:
            for _ in range(count):
                yield from dense(width, width) + dense(width, 2 * width)
                yield torch.full((members, config.heads, 2), _FIRST_PENALTY)
                yield from dense(width, width) + dense(width, *config.hidden, width)

        return [
            *dense(8 * maps, width),
            torch.zeros(members, 1, len(self.patch_places), width),
            *blocks(config.encoder_blocks),
            *dense(width + 5, width),
            *dense(6 + 2 * maps + 4 * len(WAVELENGTHS), width),
            torch.zeros(members, 1, given.history, width),
            *dense(self.sensors.sizes[0] + 2, _QUERIES * width),
            *blocks(config.decoder_blocks),
            *(0 * layer for layer in dense(_QUERIES * width, 2 * given.window**2)),
        ]

    def forward(self, layers: Layers, observation: Tensor) -> Tensor:
        """(members, rows, window² × 2) currents from (members, rows, features) observations."""
        weights = iter(layers)
        maps, measured, wake = self.sensors.split(observation)
        strength = (maps.square().mean((-3, -2, -1)) + 1e-4).sqrt()[..., None]
        maps, measured = maps / strength[..., None, None], measured / strength[..., None]

        patches = _dense(weights, self._patches(maps)) + next(weights)
        for _ in range(self.config.encoder_blocks):  # eq. 14
            patches = self._block(weights, patches, None, self.patch_gaps)
        # A layer over joined features is a sum of layers over each, so eq. 16 is built in parts:
        # what all of the wake shares, what each fix has, and a learned encoding of its time.
        mean = measured.mean(-2)
        variance = measured.square().mean(-2) - mean.square()
        shared = _dense(weights, torch.cat([patches.mean(-2), mean, variance, strength.log()], -1))
        fixes = _dense(weights, self._fixes(Readings(maps, measured, wake))) + next(weights)
        memory = _normed(torch.cat([patches, fixes + shared[:, :, None]], -2))

        queries = _dense(weights, torch.cat([maps.flatten(2), measured[:, :, 0]], -1))
        queries = queries.unflatten(-1, (_QUERIES, -1)) + shared[:, :, None]
        gaps = self._gaps_from_queries(wake)
        for _ in range(self.config.decoder_blocks):  # eq. 15
            queries = self._block(weights, queries, memory, gaps)
        missed = _dense(weights, queries.flatten(2))
        return self.sensors.persistence(observation) + strength * missed

    def _block(
        self, weights: Iterator[Tensor], tokens: Tensor, memory: Tensor | None, gaps: Tensor
    ) -> Tensor:
        """Attention to `memory`, or else to the tokens themselves; then the feed-forward part."""
        normed = _normed(tokens)
        query = _dense(weights, normed)
        key, value = _dense(weights, normed if memory is None else memory).chunk(2, -1)
        mixed = attention(query, key, value, softplus(next(weights)), gaps)
        tokens = tokens + _dense(weights, mixed)
        return tokens + _dense(weights, _normed(tokens), 1 + len(self.config.hidden))

    def _patches(self, maps: Tensor) -> Tensor:
        half = self.sensors.config.nodes // 2
        split = maps.flatten(-2).unflatten(-1, (half, 2, half, 4))
        return split.permute(0, 1, 3, 5, 2, 4, 6).flatten(4).flatten(2, 3)

    def _fixes(self, readings: Readings) -> Tensor:
        """At each fix: its place, the step to it, the current measured and mapped, and PE(p)."""
        maps, measured, wake = readings
        east, north = linear_weights(wake, self.sensors.map_side).unbind(-2)
        shares = (north[..., None] * east[..., None, :]).flatten(-2)
        mapped = shares.to(maps.dtype) @ maps.transpose(2, 3).flatten(3)
        step = -wake.diff(dim=-2, append=wake[:, :, -1:])
        phase = (wake[..., None] * self.frequencies).flatten(-2)
        place = wake / self.sensors.config.history
        return torch.cat([place, step, measured, mapped, phase.sin(), phase.cos()], -1)

    def _gaps_from_queries(self, wake: Tensor) -> Tensor:
        places = torch.cat([self.patch_places.expand(*wake.shape[:2], -1, -1), wake], -2)
        east, north = places[:, :, None].unbind(-1)
        distance = torch.hypot(east - self.query_places[:, :1], north - self.query_places[:, 1:])
        return torch.stack([self.lags.expand_as(distance), distance], 2)


def _dense(weights: Iterator[Tensor], inputs: Tensor, depth: int = 1) -> Tensor:
    """The next `depth` layers, on (members, ..., inputs)."""
    layers = [next(weights) for _ in range(2 * depth)]
    return perceptron(layers, inputs.flatten(1, -2)).unflatten(1, inputs.shape[1:-1])


def _normed(tokens: Tensor) -> Tensor:
    return layer_norm(tokens, tokens.shape[-1:])
