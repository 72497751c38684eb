"""Writes a workload's graphs for ONNX Runtime Web: make_graphs.py WORKLOAD_AS_JSON FOLDER"""

import json
import sys
from pathlib import Path

# PyTorch comes first, since ONNX's libraries would load an older C++ runtime than it needs.
import torch

# isort: split
import onnx
from networks import Workload, build
from onnxruntime.training import artifacts, onnxblock

# Operator set 17 brings LayerNormalization, whose gradient the training build has only if it fused the op itself.
FORWARD = {"opset_version": 17, "training": torch.onnx.TrainingMode.EVAL}
TRAINING = {"opset_version": 15, "training": torch.onnx.TrainingMode.TRAINING, "do_constant_folding": False}


def fix_learning_rate(path: Path, rate: float) -> None:
    """The web API cannot set it, so it goes into the optimizer's graph in place of the input."""
    model = onnx.load(path)
    model.graph.initializer.append(onnx.helper.make_tensor("fixed_rate", onnx.TensorProto.FLOAT, [1], [rate]))
    [update] = model.graph.node
    update.input[list(update.input).index("learning_rate")] = "fixed_rate"
    onnx.save(model, path)


def main(workload: Workload, folder: Path) -> None:
    network, x, _ = build(workload)
    # The exporter would merge weights that are equal, as fresh ones often are.
    for weight in network.state_dict().values():
        if weight.is_floating_point():
            weight += 1e-6 * torch.rand_like(weight)

    source = folder / "source.onnx"
    for path, options in [(folder / "forward.onnx", FORWARD), (source, TRAINING)]:
        torch.onnx.export(network, (x,), path, input_names=["x"], output_names=["logits"], dynamo=False, **options)
    model = onnx.load(source)
    source.unlink()

    trainable = [name for name, weight in network.named_parameters() if weight.requires_grad]
    artifacts.generate_artifacts(
        model,
        requires_grad=trainable,
        frozen_params=[each.name for each in model.graph.initializer if each.name not in trainable],
        loss=artifacts.LossType.CrossEntropyLoss,
        optimizer=onnxblock.optim.AdamW(eps=1e-8, weight_decay=0.0),
        artifact_directory=folder,
    )
    (folder / "eval_model.onnx").unlink()
    fix_learning_rate(folder / "optimizer_model.onnx", workload["optimizer"]["learningRate"])


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), Path(sys.argv[2]))
