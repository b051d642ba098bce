"""Forward passes of small networks, compiled so that solving needs no torch."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bilevel.compiled import inner_kernel, lean_kernel
from rl.models import Arrays, array

Singles = NDArray[np.float32]
_1, _2, _3 = np.arange(1, 4, dtype=np.uint64)
"""Added to an unsigned index, a plain number would make it signed, and slower."""


class Linear(NamedTuple):
    matrix: Singles
    """A row of weights for each input, and then the biases."""
    output: Singles


class Perceptron(NamedTuple):
    """Two ReLU layers and a linear one."""

    first: Linear
    second: Linear
    last: Linear


def linear(weights: Arrays, pattern: str, inputs: int | None, outputs: int | None = None) -> Linear:
    """The torch layer whose keys are `pattern` with "weight" and "bias" for its {}."""
    weight = array(weights, pattern.format("weight"), outputs, inputs)
    bias = array(weights, pattern.format("bias"), len(weight))
    matrix = np.array(np.vstack([weight.T, bias]), np.float32, order="C")
    return Linear(matrix, np.zeros(len(bias), np.float32))


def perceptron(weights: Arrays, name: str, inputs: int, outputs: int) -> Perceptron:
    """The torch Sequential called `name`."""
    first = linear(weights, name + ".0.{}", inputs)
    second = linear(weights, name + ".2.{}", len(first.output))
    return Perceptron(first, second, linear(weights, name + ".4.{}", len(second.output), outputs))


@lean_kernel
def apply_linear(layer: Linear, x: Singles) -> None:
    matrix, output = layer
    inputs = len(matrix) - 1
    for j in range(len(output)):
        output[j] = matrix[inputs, j]
    # The inner loops become vector code. Four inputs a pass spare it most of its loads and stores.
    for quarter in range(inputs // 4):
        i = np.uint64(4 * quarter)
        w0, w1, w2, w3 = matrix[i], matrix[i + _1], matrix[i + _2], matrix[i + _3]
        x0, x1, x2, x3 = x[i], x[i + _1], x[i + _2], x[i + _3]
        for j in range(len(output)):
            output[j] += (x0 * w0[j] + x1 * w1[j]) + (x2 * w2[j] + x3 * w3[j])
    for rest in range(inputs - inputs % 4, inputs):
        x0 = x[rest]
        for j in range(len(output)):
            output[j] += x0 * matrix[rest, j]


@inner_kernel
def _apply_relu_layer(layer: Linear, x: Singles) -> None:
    apply_linear(layer, x)
    for j in range(len(layer.output)):
        layer.output[j] = max(layer.output[j], np.float32(0))


@lean_kernel
def apply_perceptron(network: Perceptron, x: Singles) -> None:
    """Leaves the result in `network.last.output`."""
    _apply_relu_layer(network.first, x)
    _apply_relu_layer(network.second, network.first.output)
    apply_linear(network.last, network.second.output)


@lean_kernel
def sample(logit: float, uniform: float) -> bool:
    """True with probability sigmoid(logit)."""
    return uniform * (1.0 + math.exp(-logit)) < 1.0
