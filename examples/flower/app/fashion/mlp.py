"""The page's network in NumPy. Its weights have the same names and layouts."""

import numpy as np
from flwr.app import Array, ArrayRecord

Weights = dict[str, np.ndarray]

LAYERS = {"hidden": (128, 784), "head": (10, 128)}
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


def to_record(weights: Weights) -> ArrayRecord:
    return ArrayRecord({name: Array(values) for name, values in weights.items()})


def from_record(record: ArrayRecord) -> Weights:
    return {name: array.numpy() for name, array in record.items()}


def initial_weights(seed: int) -> Weights:
    random = np.random.default_rng(seed)
    weights = {}
    for name, (units, inputs) in LAYERS.items():
        limit = inputs**-0.5
        weights[f"{name}.weight"] = random.uniform(-limit, limit, (units, inputs)).astype(np.float32)
        weights[f"{name}.bias"] = random.uniform(-limit, limit, units).astype(np.float32)
    return weights


def forward(weights: Weights, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gives the hidden layer and the log of each label's probability."""
    hidden = np.maximum(x @ weights["hidden.weight"].T + weights["hidden.bias"], 0)
    logits = hidden @ weights["head.weight"].T + weights["head.bias"]
    logits -= logits.max(axis=1, keepdims=True)
    return hidden, logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def evaluate(weights: Weights, x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Gives the loss and the accuracy."""
    _, log_scores = forward(weights, x)
    return float(-log_scores[np.arange(len(y)), y].mean()), float((log_scores.argmax(axis=1) == y).mean())


def loss_and_gradients(weights: Weights, x: np.ndarray, y: np.ndarray) -> tuple[float, Weights]:
    hidden, log_scores = forward(weights, x)
    targets = (np.arange(len(y)), y)
    d_logits = np.exp(log_scores)
    d_logits[targets] -= 1
    d_logits /= len(y)
    d_hidden = (d_logits @ weights["head.weight"]) * (hidden > 0)
    return float(-log_scores[targets].mean()), {
        "hidden.weight": d_hidden.T @ x,
        "hidden.bias": d_hidden.sum(axis=0),
        "head.weight": d_logits.T @ hidden,
        "head.bias": d_logits.sum(axis=0),
    }


def train(weights: Weights, x: np.ndarray, y: np.ndarray, epochs: int, batch_size: int, lr: float, seed: int) -> float:
    """Runs Adam on `weights` in place, and gives the mean loss of its steps."""
    random = np.random.default_rng(seed)
    means = {name: np.zeros_like(values) for name, values in weights.items()}
    squares = {name: np.zeros_like(values) for name, values in weights.items()}
    losses = []
    for _ in range(epochs):
        for batch in np.split(random.permutation(len(y)), range(batch_size, len(y), batch_size)):
            loss, gradients = loss_and_gradients(weights, x[batch], y[batch])
            losses.append(loss)
            step = len(losses)
            for name, gradient in gradients.items():
                means[name] += (1 - BETA1) * (gradient - means[name])
                squares[name] += (1 - BETA2) * (gradient**2 - squares[name])
                spread = np.sqrt(squares[name] / (1 - BETA2**step)) + EPSILON
                weights[name] -= lr / (1 - BETA1**step) * means[name] / spread
    return float(np.mean(losses))
