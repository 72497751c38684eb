"""Puts exported files through the full check of the `onnx` package, and says what they hold."""

from typing import Any

import onnx
from exchange import serve


def describe_end(end: onnx.ValueInfoProto) -> list[Any]:
    tensor = end.type.tensor_type
    dims = [dim.dim_param or dim.dim_value or None for dim in tensor.shape.dim]
    return [end.name, onnx.TensorProto.DataType.Name(tensor.elem_type), dims]


def inspect(path: str) -> dict[str, Any]:
    model = onnx.load(path)
    complaint = None
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        complaint = str(error)
    graph = model.graph
    weights = [each.name for each in graph.initializer]
    return {
        "complaint": complaint,
        "inputs": [describe_end(each) for each in graph.input],
        "outputs": [describe_end(each) for each in graph.output],
        "weights": weights,
        "ops": [node.op_type for node in graph.node if node.input[0] not in weights],
        "metadata": {entry.key: entry.value for entry in model.metadata_props},
    }


def main(paths: dict[str, str]) -> dict[str, Any]:
    return {title: inspect(path) for title, path in paths.items()}


if __name__ == "__main__":
    serve(main)
