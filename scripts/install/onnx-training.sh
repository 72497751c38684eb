#!/usr/bin/env bash
# Provides the Python that makes training graphs for onnxruntime-web 1.19.2, the last version that can train.
source "$(dirname "$0")/common.sh"

# It borrows the reference Python's PyTorch, and hides that one's newer ONNX packages behind its own.
prefix=$cache/onnx-training
echo "Installing onnxruntime-training-cpu from PyPI into $prefix"
"$cache/bin/python" -m venv --clear --system-site-packages "$prefix"
"$prefix/bin/pip" install --quiet --no-warn-conflicts onnxruntime-training-cpu==1.19.2 onnx==1.17.0

launcher python-onnx-training "$prefix/bin/python"
