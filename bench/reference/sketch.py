"""Reduces a tensor to a few numbers, as models/modeltest/parity/sketch.go does."""

import torch
from torch import Tensor

Sketches = dict[str, list[float]]


def sketch(tensor: Tensor) -> list[float]:
    """Gives the norm, and the projections on three fixed, noise-like directions."""
    values = tensor.detach().double().flatten()
    squares = torch.arange(1, len(values) + 1) ** 2
    figures = [values.norm()] + [values @ (squares * k % 10007).double().sin() for k in (1, 2, 3)]
    return [float(f"{figure.item():.7g}") for figure in figures]


def sketch_gradients(named: dict[str, Tensor]) -> Sketches:
    return {name: sketch(p.grad) for name, p in named.items() if p.grad is not None}
