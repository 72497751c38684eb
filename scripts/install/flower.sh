#!/usr/bin/env bash
# Provides Flower, for `make federated` and `make test-flower`. Its Fleet API changes between versions, hence the pin.
source "$(dirname "$0")/common.sh"

venv_create "$cache/flower" flwr==1.42.0 || fail "could not install Flower. It needs python3, 3.11 or later, with venv."

launcher flwr "$cache/flower/bin/flwr"
