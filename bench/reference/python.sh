#!/bin/sh
# Runs Python with the reference libraries, which it installs into the user's
# cache folder on first use. The product itself runs no Python.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
env=${XDG_CACHE_HOME:-$HOME/.cache}/reask/python-$(cksum <"$here/requirements.txt" | cut -d' ' -f1)

if [ ! -f "$env/.complete" ]; then
	rm -rf "$env"
	# conda-forge has a CPU build of PyTorch; PyPI's brings gigabytes of CUDA.
	if conda=$(command -v micromamba || command -v mamba || command -v conda); then
		"$conda" create --yes --quiet --prefix "$env" --override-channels --channel conda-forge \
			python=3.12 pip 'pytorch=2.13.0=cpu_mkl*'
	else
		python3 -m venv "$env"
		"$env/bin/python" -m pip install --quiet torch==2.13.0
	fi
	"$env/bin/python" -m pip install --quiet -r "$here/requirements.txt"
	touch "$env/.complete"
fi >&2
exec "$env/bin/python" "$@"
