#!/bin/sh
# Builds reask, its benchmark and its GPU tests against PyTorch's CUDA wheel, and packs them with
# data and check.sh for a GPU machine that has that wheel but no Go: pack.sh VERSION FOLDER
set -eu

version=$1
out=$2
data=$(cd "${REASK_TEST_DATA:?name the folder that has quac/, canard/ and retrieval/}" && pwd)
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
go build -ldflags='-s -w' -o "$built/speed" ./bench/speed
go test -c -tags acceptance -ldflags='-s -w' -o "$built/pipelines.test" ./pipelines
go test -c -ldflags='-s -w' -o "$built/gpuway.test" ./models/modeltest/gpuway
"$built/reask" doctor
cp --parents bench/peers/*.py "$built"
cp runners/gpu/check.py runners/gpu/*.yaml "$built"
(cd "$data" && cp --no-preserve=mode --parents quac/train.merged.json quac/val.rebuilt.json canard/train.joinable.json \
	retrieval/quac/corpus.jsonl.gz retrieval/quac/qrels/train.tsv.gz "$built")

mkdir -p "$out"
# The programs have much in common, which only a dictionary that reaches from one to the next can find.
tar -C "$built" -cf - . | xz --lzma2=preset=1,dict=192MiB >"$out/programs.tar.xz"
cp runners/gpu/check.sh "$out"
size=$(wc -c <"$out/programs.tar.xz")
[ "$size" -lt $((56 << 20)) ] || {
	echo "pack.sh: $size bytes leave no room for the checkout in 64 MiB" >&2
	exit 1
}
echo "Packed $((size >> 20)) MiB. On the GPU machine, run $out/check.sh with right, then with fast, and then with chat"
