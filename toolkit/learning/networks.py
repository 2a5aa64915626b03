"""Perceptrons with a leading member dimension, as plain functions of their weights."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

Layers = list[Tensor]
"""One network: weight (members, ..., inputs, outputs), bias (members, ..., 1, outputs), ..."""

Weights = dict[str, Layers]
"""An agent's networks by name."""


def new_layers(
    sizes: Sequence[int], generators: Sequence[torch.Generator], copies: int | None = None
) -> Layers:
    """Fresh weights, uniform within ±1/√inputs as in `torch.nn.Linear`.

    Args:
        sizes: Widths from input to output.
        generators: One for each member; a member's weights depend on its own alone.
        copies: If given, each member holds this many networks, on a second axis.
    """
    inner = () if copies is None else (copies,)
    layers = []
    for inputs, outputs in pairwise(sizes):
        for rows in (inputs, 1):
            unit = [torch.rand(*inner, rows, outputs, generator=g) for g in generators]
            layers.append((2 * torch.stack(unit) - 1) / inputs**0.5)
    return layers


def perceptron(layers: Layers, inputs: Tensor) -> Tensor:
    """ReLU network from (members, rows, inputs) to (members, rows, outputs)."""
    hidden = inputs
    for index in range(0, len(layers), 2):
        hidden = torch.baddbmm(layers[index + 1], hidden.relu() if index else hidden, layers[index])
    return hidden


def blockwise(layers: Layers, inputs: Tensor) -> Tensor:
    """From (members, rows, parts × inputs) to (members, rows, parts, outputs), block by block."""
    members, rows = inputs.shape[:2]
    outputs = perceptron(layers, inputs.reshape(members, -1, layers[0].shape[-2]))
    return outputs.view(members, rows, -1, outputs.shape[-1])


def critics(layers: Layers, observation: Tensor, action: Tensor) -> Tensor:
    """(members, copies, rows) values of (members, rows, ...) observations and actions.

    Where those consist of several blocks, the value is the mean of the blocks' values.
    """
    members, copies, width = layers[0].shape[:3]
    parts = (observation.shape[-1] + action.shape[-1]) // width
    blocks = [each.reshape(members, 1, each.shape[1] * parts, -1) for each in (observation, action)]
    inputs = torch.cat(blocks, -1).expand(-1, copies, -1, -1)
    values = perceptron([layer.flatten(0, 1) for layer in layers], inputs.flatten(0, 1))
    return values.view(members, copies, -1, parts).mean(-1)


def frozen(layers: Layers) -> Layers:
    """The same network, passing gradients to its inputs alone."""
    return [layer.detach() for layer in layers]


def per_member(values: Tensor, like: Tensor) -> Tensor:
    """(members,) values, shaped to broadcast against a tensor with a leading member dimension."""
    return values.view(-1, *[1] * (like.ndim - 1))
