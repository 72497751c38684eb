"""Trains in native PyTorch, a round for each line of input: pytorch.py WORKLOAD_AS_JSON THREADS"""

import json
import sys
import time
from collections.abc import Callable

import torch
from networks import Workload, build

ROUND_SECONDS = 0.2


def start(workload: Workload, threads: int) -> Callable[[], float]:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    network, x, y = build(workload)
    if x.dim() == 4:
        network, x = network.to(memory_format=torch.channels_last), x.to(memory_format=torch.channels_last)
    trainable = [weight for weight in network.parameters() if weight.requires_grad]
    optimizer = torch.optim.Adam(trainable, workload["optimizer"]["learningRate"], fused=True)

    def step() -> float:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(x), y)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def play(step: Callable[[], float]) -> dict[str, object]:
    began = time.perf_counter()
    losses = [step()]
    while time.perf_counter() - began < ROUND_SECONDS:
        losses.append(step())
    return {"milliseconds": 1000 * (time.perf_counter() - began) / len(losses), "losses": losses}


if __name__ == "__main__":
    take_step = start(json.loads(sys.argv[1]), int(sys.argv[2]))
    for _ in sys.stdin:
        print(json.dumps(play(take_step)), flush=True)
