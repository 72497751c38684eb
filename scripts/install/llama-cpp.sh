#!/usr/bin/env bash
# Provides llama.cpp, which runs the exported GGUF files, and adds `gguf` and TRL to the reference Python.
source "$(dirname "$0")/common.sh"

echo "Installing gguf and trl from PyPI"
"$cache/bin/python" -m pip install --quiet --root-user-action=ignore gguf trl

# A build for CUDA would bring gigabytes along.
build=
[ "$(uname)" = Linux ] && build='=*=cpu*'
conda_create "$cache/llama" "llama.cpp$build" ||
  fail "could not install llama.cpp from conda-forge. This needs micromamba, mamba or conda on PATH."

for tool in llama-completion llama-perplexity llama-tokenize llama-quantize; do
  launcher "$tool" "$cache/llama/bin/$tool"
done
