#!/bin/sh
# Runs the references' Python with the benchmark's peers, which it installs on first use.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
python=$here/../reference/python.sh
installed=$("$python" -c 'import sys; print(sys.prefix)')/.peers-$(cksum <"$here/requirements.txt" | cut -d' ' -f1)
if [ ! -f "$installed" ]; then
	"$python" -m pip install --quiet -r "$here/../reference/requirements.txt" -r "$here/requirements.txt" >&2
	touch "$installed"
fi
exec "$python" "$@"
