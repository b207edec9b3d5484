#!/bin/sh
# Builds reask and its positive control against PyTorch's CUDA wheel, and packs them
# with check.sh for a GPU machine that has that wheel but no Go: pack.sh VERSION FOLDER
set -eu

version=$1
out=$2
cd "$(dirname "$0")/../.."
wheel=${XDG_CACHE_HOME:-$HOME/.cache}/reask/torch-wheel-$version
if [ ! -f "$wheel/.complete" ]; then
	python3 -m venv --clear "$wheel"
	"$wheel/bin/pip" install --quiet --no-cache-dir --no-compile "torch==$version"
	touch "$wheel/.complete"
fi
vars=$(LIBTORCH=$(echo "$wheel"/lib/python*/site-packages/torch) models/torch/setup/env.sh)
eval "$vars"

built=$(mktemp -d)
trap 'rm -rf "$built"' EXIT
go build -ldflags='-s -w' -o "$built/reask" ./cmd/reask
go test -c -ldflags='-s -w' -o "$built/pipelines.test" ./pipelines
"$built/reask" doctor

mkdir -p "$out"
tar -C "$built" -cf - . | xz -2 >"$out/programs.tar.xz"
cp runners/gpu/check.sh "$out"
size=$(wc -c <"$out/programs.tar.xz")
[ "$size" -lt $((56 << 20)) ] || {
	echo "pack.sh: $size bytes leave no room for the checkout in 64 MiB" >&2
	exit 1
}
echo "Packed $((size >> 20)) MiB. On the GPU machine, run $out/check.sh"
