#!/bin/sh
# Runs the GPU checks that pack.sh left beside this file, on the libtorch of the
# machine's own PyTorch: check.sh [DEVICE]
set -eu

device=${1:-cuda:0}
torch=$(python3 -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])')
export LD_LIBRARY_PATH="$torch/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
python3 -m tarfile --extract "$(dirname "$0")/programs.tar.xz" "$dir"

"$dir/reask" doctor --device "$device" --precision fp32
"$dir/reask" doctor --device "$device" --precision bf16
OMP_NUM_THREADS=1 REASK_TEST_DEVICE=$device "$dir/pipelines.test" -test.v -test.timeout 9m \
	-test.run 'TestEveryStageRunsInOneJob|TestEveryMethodLearnsFromTheReward'
