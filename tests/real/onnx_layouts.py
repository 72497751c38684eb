"""Random chains of ops that move, broadcast and reduce axes, with what ONNX Runtime makes of them."""

import math
import random
from pathlib import Path
from typing import Any

import numpy as np  # before onnxruntime, which would load a C++ library that is too old for PyTorch
import onnxruntime
import torch
from exchange import serve
from onnx import TensorProto, helper, numpy_helper

# No other size has this factor, so the axis that holds the batch can always be told.
BATCH = 7


class Chain:
    def __init__(self, seed: int) -> None:
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.shape = [BATCH, *self.random.choices([1, 2, 3, 4, 6], k=3)]
        self.x = self.numbers.normal(size=self.shape).astype(np.float32)
        self.name, self.nodes, self.initializers = "x", [], []
        self.earlier = {"x": self.shape}

    def store(self, array: np.ndarray) -> str:
        self.initializers.append(numpy_helper.from_array(array, f"stored{len(self.initializers)}"))
        return self.initializers[-1].name

    def weight(self, *shape: int) -> str:
        return self.store(self.numbers.normal(size=shape).astype(np.float32))

    def ints(self, *values: int) -> str:
        return self.store(np.array(values, np.int64))

    def apply(self, op: str, others: list[str], shape: list[int], **attributes: Any) -> None:
        self.nodes.append(helper.make_node(op, [self.name, *others], [f"t{len(self.nodes)}"], **attributes))
        self.name, self.shape = self.nodes[-1].output[0], shape
        self.earlier[self.name] = shape

    def transpose(self, order: list[int]) -> None:
        self.apply("Transpose", [], [self.shape[axis] for axis in order], perm=order)

    def reshape(self, shape: list[int]) -> None:
        self.apply("Reshape", [self.ints(*(-1 if size % BATCH == 0 else size for size in shape))], shape)

    def step(self) -> None:
        shape, rank = self.shape, len(self.shape)
        axis = self.random.randrange(rank)
        size, before, after = shape[axis], shape[:axis], shape[axis + 1 :]
        kind = self.random.randrange(12)
        if kind < 3:
            self.transpose(self.random.sample(range(rank), rank))
        elif kind < 5 and after and rank > 2:
            self.reshape([*before, size * after[0], *after[1:]])
        elif kind < 7 and rank < 5:
            part = self.random.choice([each for each in range(1, size + 1) if size % each == 0])
            self.reshape([*before, part, size // part, *after])
        elif kind == 7:
            self.apply(
                "Sub", [self.random.choice([name for name, each in self.earlier.items() if each == shape])], shape
            )
            self.apply("Add", [self.weight(*(1 if each % BATCH == 0 else each for each in shape[axis:]))], shape)
        elif size % BATCH != 0:
            self.work_along(axis)

    def work_along(self, axis: int) -> None:
        size = self.shape[axis]

        def resized(new: int) -> list[int]:
            return [*self.shape[:axis], new, *self.shape[axis + 1 :]]

        op = self.random.choice(["Softmax", "ReduceMax", "ReduceMean", "Gather", "Concat", "MatMul"])
        if size == 1:
            self.apply("Expand", [self.ints(3, *[1] * (len(self.shape) - axis - 1))], resized(3))
        elif op == "Softmax":
            self.apply(op, [], self.shape, axis=axis)
        elif op.startswith("Reduce"):
            self.apply(op, [self.ints(axis)], resized(1))
        elif op == "Gather":
            self.apply(op, [self.ints(*self.random.choices(range(size), k=2))], resized(2), axis=axis)
        elif op == "Concat":
            self.apply(op, [self.name], resized(2 * size), axis=axis)
        elif self.shape[-1] % BATCH != 0:
            self.apply(op, [self.weight(self.shape[-1], 2)], [*self.shape[:-1], 2])

    def end_with_batch_first(self) -> None:
        axis = next(axis for axis, size in enumerate(self.shape) if size % BATCH == 0)
        self.transpose([axis, *(each for each in range(len(self.shape)) if each != axis)])
        self.reshape([BATCH, math.prod(self.shape) // BATCH])


def make(seed: int, folder: Path) -> dict[str, Any]:
    chain = Chain(seed)
    for _ in range(14):
        chain.step()
    chain.end_with_batch_first()
    is_open = seed % 2 == 0
    ends = [("x", ["batch" if is_open else BATCH, *chain.x.shape[1:]]), (chain.name, None)]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in ends)
    graph = helper.make_graph(chain.nodes, "chain", [x], [y], chain.initializers)
    path = folder / f"chain-{seed}.onnx"
    path.write_bytes(
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString()
    )
    output = onnxruntime.InferenceSession(path).run(None, {"x": chain.x})[0]
    return {"path": str(path), "isOpen": is_open, "x": torch.from_numpy(chain.x), "output": torch.from_numpy(output)}


serve(lambda request: [make(seed, Path(request["folder"])) for seed in range(request["count"])])
