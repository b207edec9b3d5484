#!/bin/sh
# Builds reask into a tree that can be moved, and needs no Go, compiler or checkout: install.sh PREFIX VERSION
#
#     bin/reask      finds its libraries from where it lies
#     lib/reask/     libtorch, and what that needs
#     share/reask/   the demo and the other experiments, the manual, and licences
set -eu

mkdir -p "$1"
prefix=$(cd "$1" && pwd)
cd "$(dirname "$0")/../.."
vars=$(models/torch/setup/env.sh)
eval "$vars"
torch=$(echo "$CGO_LDFLAGS" | sed "s/.*'-Wl,-rpath,\([^']*\)'.*/\1/")
lib=$prefix/lib/reask share=$prefix/share/reask
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Other CGO_LDFLAGS would compile gotch again, so the linker's caller swaps the path.
cat >"$scratch/link" <<'END'
#!/bin/sh
for argument; do
	shift
	case $argument in -Wl,-rpath,*) argument='-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib/reask' ;; esac
	set -- "$@" "$argument"
done
exec $REASK_CXX "$@"
END
chmod +x "$scratch/link"
go build -ldflags="-s -w -X main.release=$2 -extld=$scratch/link" -o "$scratch/reask" ./cmd/reask

# carry copies a library of libtorch's folder, and those that it needs. The rest are the system's.
carry() {
	[ -e "$torch/$1" ] && [ ! -e "$lib/$1" ] || return 0
	real=$(basename "$(realpath "$torch/$1")")
	[ -e "$lib/$real" ] || cp -L "$torch/$1" "$lib/$real"
	[ "$real" = "$1" ] || ln -s "$real" "$lib/$1"
	carry_needed "$lib/$1"
}
carry_needed() {
	for needed in $(readelf -d "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do carry "$needed"; done
}

rm -rf "$lib" "$share/docs" "$share/licences"
mkdir -p "$prefix/bin" "$lib" "$share/licences" "$prefix/share/bash-completion/completions"
carry_needed "$scratch/reask"
# MKL opens the kernels for this CPU by itself.
for kernels in "$torch"/libmkl_def.so.* "$torch"/libmkl_mc3.so.* "$torch"/libmkl_avx*.so.* "$torch"/libmkl_vml_*.so.*; do
	carry "$(basename "$kernels")"
done
install -m 755 "$scratch/reask" "$prefix/bin/reask"
"$prefix/bin/reask" completion bash >"$prefix/share/bash-completion/completions/reask"
cp -R README.md CHANGELOG.md docs experiments "$share"

go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/reask | sort -u | while read -r module dir; do
	find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} + \
		>"$share/licences/$(echo "$module" | tr / _).txt"
done
for record in "$torch"/../conda-meta/*.json; do
	[ -f "$record" ] || continue
	licences=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$record")/info/licenses
	[ ! -d "$licences" ] || cp -R "$licences" "$share/licences/$(basename "$record" .json)"
done
