#!/usr/bin/env bash
# Provides clang-format, clang-tidy and ruff. Those on PATH are ignored, since each release formats a little differently.
source "$(dirname "$0")/common.sh"

prefix=$cache/linters
conda_create "$prefix" clang-tools=21 clang=21 ruff=0.16 ||
  venv_create "$prefix" 'clang-format==21.*' 'clang-tidy==21.*' 'ruff==0.16.*'

for tool in ruff clang-format clang-tidy; do
  launcher "$tool" "$prefix/bin/$tool"
done
