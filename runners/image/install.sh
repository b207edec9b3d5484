#!/bin/sh
# Installs what a worker needs into a folder: install.sh cpu|cuda VERSION FOLDER
# libtorch is then in FOLDER/torch, and the authorities' certificates in FOLDER/ssl.
set -eu

version=$2
folder=$3
create() { micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge ca-certificates "$@"; }

case $1 in
cpu)
	create "libtorch=$version=cpu_mkl*"
	ln -s lib "$folder/torch"
	;;
cuda)
	# PyTorch's own wheel brings CUDA's libraries. Python serves only to install it.
	create python=3.12 pip
	"$folder/bin/pip" install --quiet --no-cache-dir --no-compile "torch==$version"
	"$folder/bin/pip" uninstall --quiet --yes triton
	ln -s lib/python3.12/site-packages/torch/lib "$folder/torch"
	;;
*)
	echo "install.sh: the flavour is cpu or cuda, not $1" >&2
	exit 2
	;;
esac
