#!/usr/bin/env bash
# Provides emcc: the one on PATH if it is new enough, else conda-forge's, else emsdk's.
source "$(dirname "$0")/common.sh"

version=4.0.9

path_has_recent_emcc() {
  has emcc || return 1
  local found
  found=$(emcc -dumpversion) || return 1
  [ "$(printf '%s\n' "$version" "$found" | sort -V | head -n 1)" = "$version" ]
}

# use FOLDER [COMMAND...]: takes Emscripten's programs from FOLDER, and runs them through COMMAND.
use() {
  local folder=$1
  shift
  # The first compile unpacks the system headers, which clang-tidy needs too.
  "$@" "$folder/emcc" -c -x c /dev/null -o "$cache/empty.o"
  rm "$cache/empty.o"
  launcher em-config "$@" "$folder/em-config"
  launcher emcc "$@" "$folder/emcc"
}

if path_has_recent_emcc; then
  use "$(dirname "$(command -v emcc)")"
elif conda_create "$cache/emscripten" "emscripten=$version"; then
  # The prefix has its own python3 and node. Emscripten gets them; nothing else should.
  use "$cache/emscripten/bin" env "PATH=$cache/emscripten/bin:/usr/bin:/bin"
else
  rm -rf "$cache/emsdk"
  git clone --quiet --depth 1 --branch "$version" https://github.com/emscripten-core/emsdk.git "$cache/emsdk"
  "$cache/emsdk/emsdk" install "$version"
  "$cache/emsdk/emsdk" activate "$version"
  use "$cache/emsdk/upstream/emscripten"
fi
