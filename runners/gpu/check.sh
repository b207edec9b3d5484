#!/bin/sh
# Runs the GPU checks that pack.sh left beside this file, on the libtorch of the
# machine's own PyTorch: check.sh right|fast|chat [DEVICE] [FOLDER FOR THE FIGURES]
set -eu

torch=$(python3 -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])')
export LD_LIBRARY_PATH="$torch/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
python3 -m tarfile --extract "$(dirname "$0")/programs.tar.xz" "$dir"
python3 -u "$dir/check.py" "$@"
