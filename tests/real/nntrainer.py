"""The network of nntrainer.test.js, by NNTrainer's formulas and on weights in its layouts."""

import math

import torch
from exchange import serve
from torch import Tensor
from torch.nn import functional

EPSILON = 1e-3


class Weights:
    def __init__(self, stored: Tensor) -> None:
        self.rest = stored

    def take(self, *shape: int) -> Tensor:
        taken, self.rest = self.rest[: math.prod(shape)], self.rest[math.prod(shape) :]
        return taken.reshape(shape)


def lstm(x: Tensor, weights: Weights, units: int) -> Tensor:
    of_input, of_hidden = weights.take(x.shape[-1], 4 * units), weights.take(units, 4 * units)
    bias = weights.take(4 * units)
    hidden = cell = torch.zeros(len(x), units)
    for step in x.unbind(1):
        i, f, g, o = (step @ of_input + hidden @ of_hidden + bias).chunk(4, -1)
        cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
        hidden = o.sigmoid() * cell.tanh()
    return hidden


def gru(x: Tensor, weights: Weights, units: int) -> Tensor:
    of_input, of_hidden = weights.take(x.shape[-1], 3 * units), weights.take(units, 3 * units)
    input_bias, hidden_bias = weights.take(3 * units), weights.take(3 * units)
    states = [torch.zeros(len(x), units)]
    for step in x.unbind(1):
        x_z, x_r, x_g = (step @ of_input + input_bias).chunk(3, -1)
        h_z, h_r, h_g = (states[-1] @ of_hidden + hidden_bias).chunk(3, -1)
        z, r = (x_z + h_z).sigmoid(), (x_r + h_r).sigmoid()
        states.append(z * states[-1] + (1 - z) * (x_g + r * h_g).tanh())
    return torch.cat(states[1:], -1)


def predict(request: dict[str, Tensor]) -> Tensor:
    weights = Weights(request["stored"])
    take = weights.take
    x = functional.conv2d(functional.pad(request["x"], (0, 1, 1, 0)), take(3, 2, 3, 2), take(3), (2, 1))
    x = functional.batch_norm(functional.mish(x), take(3), take(3), take(3), take(3), eps=EPSILON)
    x = (functional.selu(x) @ take(5, 4) + take(4)).softmax(-1)
    x = (x - x.mean((1, 3), keepdim=True)) / (x.var((1, 3), correction=0, keepdim=True) + EPSILON).sqrt()
    x = x * take(3, 1, 4) + take(3, 1, 4)
    first, second = (x * (1.702 * x).sigmoid()).chunk(2, -1)
    later_branch = gru(second.reshape(-1, 3, 6), weights, 2)
    return torch.cat([lstm(first.reshape(-1, 6, 3), weights, 5), later_branch], -1)


serve(predict)
