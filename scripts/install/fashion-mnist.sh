#!/usr/bin/env bash
# Provides Fashion-MNIST's four gzipped IDX files in $WASMTRAIN_FASHION_MNIST.
source "$(dirname "$0")/common.sh"

present() { [ -f "$WASMTRAIN_FASHION_MNIST/train-images-idx3-ubyte.gz" ]; }

present || { apt_install dataset-fashion-mnist && present; } ||
  fail "Fashion-MNIST is not in $WASMTRAIN_FASHION_MNIST. Install Debian's dataset-fashion-mnist," \
    "or set WASMTRAIN_FASHION_MNIST to a folder with its four .gz files."
