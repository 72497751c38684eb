#!/usr/bin/env bash
# Adds ONNX's own tools to the reference Python: the checker and node tests, ONNX Runtime, and PyTorch's newer exporter.
source "$(dirname "$0")/common.sh"

# The docs count the node tests of this version of onnx.
echo "Installing onnx, onnxruntime and onnxscript from PyPI"
"$cache/bin/python" -m pip install --quiet --root-user-action=ignore 'onnx~=1.24.0' onnxruntime onnxscript

launcher check-model "$cache/python/bin/check-model"
