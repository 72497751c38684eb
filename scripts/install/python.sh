#!/usr/bin/env bash
# Provides the Python whose PyTorch is the reference for `make test-real` and `make accuracy`.
source "$(dirname "$0")/common.sh"

# conda-forge has a PyTorch without CUDA, which saves a download of several gigabytes.
conda_create "$cache/python" python=3.12 pytorch-cpu torchvision timm transformers peft safetensors pillow ruff mypy ||
  fail "could not install PyTorch from conda-forge. This needs micromamba, mamba or conda on PATH."

launcher python "$cache/python/bin/python"
