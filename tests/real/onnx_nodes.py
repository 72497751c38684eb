"""Writes out the float32 node tests of the `onnx` package for some ops, as files that loadModel can be given."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from exchange import serve
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

TYPES = (TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL)


def is_float32(graph: onnx.GraphProto) -> bool:
    """Whether it has a float32 tensor at either end, and besides those only indices and truth values."""
    types = [end.type.tensor_type.elem_type for end in [*graph.input, *graph.output]]
    return TensorProto.FLOAT in types and all(each in TYPES for each in types)


def as_array(value: Any) -> np.ndarray:
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def as_tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array.astype(np.float32))


def write(model: onnx.ModelProto, arrays: dict[str, np.ndarray], fed: list[str], path: Path) -> dict[str, Any]:
    """Inputs other than `fed` become initializers, or constants if all do. A model needs an input, if only in name."""
    variant = onnx.ModelProto()
    variant.CopyFrom(model)
    graph = variant.graph
    for name in [name for name in arrays if name not in fed]:
        tensor = numpy_helper.from_array(arrays[name], name)
        if fed:
            graph.initializer.append(tensor)
        else:
            graph.input.remove(next(end for end in graph.input if end.name == name))
            graph.node.insert(0, helper.make_node("Constant", [], [name], value=tensor))
    x = {name: as_tensor(arrays[name]) for name in fed}
    if not fed:
        graph.input.append(helper.make_tensor_value_info("ignored", TensorProto.FLOAT, [1]))
        x = {"ignored": torch.zeros(1)}
    path.write_bytes(variant.SerializeToString())
    return {"path": str(path), "x": x}


def main(request: dict[str, Any]) -> list[dict[str, Any]]:
    with warnings.catch_warnings(action="ignore"):
        cases = load_model_tests(kind="node")
    folder = Path(request["folder"])
    tests = []
    for case in cases:
        graph = case.model.graph
        op = graph.node[0].op_type if len(graph.node) == 1 else None
        if op not in request["ops"] + request["folded"] or not is_float32(graph):
            continue
        inputs, outputs = ([as_array(value) for value in values] for values in case.data_sets[0])
        arrays = {end.name: array for end, array in zip(graph.input, inputs, strict=True)}
        first = list(arrays)[:1] if op in request["ops"] else []
        floats = [name for name, array in arrays.items() if name in first or array.dtype == np.float32]
        variants = [first, floats] if first and floats != first else [first]
        files = [write(case.model, arrays, fed, folder / f"{case.name}-{at}.onnx") for at, fed in enumerate(variants)]
        expected = {end.name: as_tensor(array) for end, array in zip(graph.output, outputs, strict=True)}
        name = case.name.removeprefix("test_")
        tests.append(
            {"name": name, "op": op, "files": files, "expected": expected, "rtol": case.rtol, "atol": case.atol}
        )
    return tests


serve(main)
