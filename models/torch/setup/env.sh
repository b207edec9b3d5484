#!/bin/sh
# Finds or fetches libtorch, and prints the variables that Go needs to build
# against it:
#
#     eval "$(models/torch/setup/env.sh)"
#
# Any change to these variables makes Go compile gotch again, which takes
# minutes. So they name only files in the user's cache folder, never the
# checkout, and a file whose content matters has its checksum in its name.
set -eu

version=2.13.0
here=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/reask
mkdir -p "$cache"

fail() {
	echo "libtorch: $*" >&2
	exit 1
}

# fetch fills the folder $1. It is filled in place because conda writes the
# path into its files; the marker tells a whole one from an interrupted one.
fetch() {
	rm -rf "$1"
	if conda=$(command -v micromamba || command -v mamba || command -v conda); then
		echo "Fetching libtorch $version from conda-forge into $1" >&2
		"$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge \
			"libtorch=$version=cpu_mkl*" >&2 || fail "$conda failed; set LIBTORCH to a libtorch folder"
	else
		echo "Fetching libtorch $version from pytorch.org into $1" >&2
		url=${LIBTORCH_URL:-https://download.pytorch.org/libtorch/cpu/libtorch-shared-with-deps-$version%2Bcpu.zip}
		(cd "$here" && go run unzip.go "$url" "$1") ||
			fail "could not fetch $url; put a conda client on PATH, or set LIBTORCH to a libtorch folder"
	fi
	touch "$1/.complete"
}

# keep copies a file of this folder into the cache and prints the copy's path.
keep() {
	copy=$cache/$(cksum <"$here/$1" | cut -d' ' -f1)-$1
	[ -f "$copy" ] || { cp "$here/$1" "$copy.$$" && chmod +x "$copy.$$" && mv "$copy.$$" "$copy"; }
	echo "$copy"
}

if [ -n "${LIBTORCH:-}" ]; then
	[ -f "$LIBTORCH/include/torch/csrc/api/include/torch/torch.h" ] ||
		fail "LIBTORCH=$LIBTORCH holds no libtorch; name the folder that has include/ and lib/"
	torch=$(cd "$LIBTORCH" && pwd)
else
	torch=$cache/libtorch-$version
	[ -f "$torch/.complete" ] || fetch "$torch"
fi

# gotch always links these CUDA libraries. Empty archives stand in for them.
stubs=$cache/cuda-stubs
mkdir -p "$stubs"
for name in cuda cudart cublas cudnn caffe2_nvrtc nvrtc-builtins nvrtc nvToolsExt c10_cuda torch_cuda; do
	[ -s "$stubs/lib$name.a" ] || printf '!<arch>\n' >"$stubs/lib$name.a"
done

case ${CXX:-} in
*-cxx.sh\') compiler=${REASK_CXX:-c++} ;; # our own output, evaluated before
*) compiler=${CXX:-c++} ;;
esac

cat <<END
export CGO_ENABLED=1
export REASK_CXX="$compiler"
export CXX="'$(keep cxx.sh)'"
export CGO_CXXFLAGS="-include '$(keep compat.h)' '-I$torch/include' '-I$torch/include/torch/csrc/api/include'"
export CGO_LDFLAGS="'-L$stubs' '-L$torch/lib' '-Wl,-rpath,$torch/lib' '-Wl,-rpath-link,$torch/lib'"
END
