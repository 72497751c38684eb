"""FedProx's local training (Li et al., 2020), on whole batches."""

import torch
from exchange import serve


def train(weights, x, y, optimizer, mu, steps, clip_norm):
    parameters = {name: values.clone().requires_grad_() for name, values in weights.items()}
    make = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[optimizer["type"]]
    stepper = make(parameters.values(), lr=optimizer["learningRate"])
    for _ in range(steps):
        hidden = torch.tanh(x @ parameters["hidden.weight"].T + parameters["hidden.bias"])
        logits = hidden @ parameters["head.weight"].T + parameters["head.bias"]
        distance = sum((values - weights[name]).square().sum() for name, values in parameters.items())
        stepper.zero_grad()
        (torch.nn.functional.cross_entropy(logits, y.long()) + mu / 2 * distance).backward()
        torch.nn.utils.clip_grad_norm_(parameters.values(), clip_norm)
        stepper.step()
    return {name: values.detach() for name, values in parameters.items()}


serve(lambda request: [train(**case) for case in request])
