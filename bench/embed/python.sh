#!/bin/sh
# Runs Python with sentence-transformers, ranx and ONNX Runtime, which it installs on first use. The
# environment lies over that of the references, and so shares their PyTorch.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
reference=$here/../reference
sum=$(cat "$reference/requirements.txt" "$here/requirements.txt" | cksum | cut -d' ' -f1)
env=${XDG_CACHE_HOME:-$HOME/.cache}/reask/python-embed-$sum

if [ ! -f "$env/.complete" ]; then
	rm -rf "$env"
	"$reference/python.sh" -m venv "$env"
	# --system-site-packages would miss them where the references are in a venv themselves.
	packages='import sysconfig; print(sysconfig.get_path("purelib"))'
	"$reference/python.sh" -c "$packages" >"$("$env/bin/python" -c "$packages")/reference.pth"
	"$env/bin/python" -m pip install --quiet -r "$reference/requirements.txt" -r "$here/requirements.txt"
	touch "$env/.complete"
fi >&2
exec "$env/bin/python" "$@"
