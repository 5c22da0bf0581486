#!/bin/sh
# Find a Python, and hand over to Strongroom. Try it with --help.
set -eu
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

for _python in "${STRONGROOM_PYTHON:-python3}" python3 python \
    python3.14 python3.13 python3.12 python3.11 python3.10 ''; do
    [ -n "$_python" ] || break
    # Apple's is too old, and starting it may open a dialog.
    [ "$(command -v "$_python")" != /usr/bin/python3 ] || [ "$(uname -s 2>&1)" != Darwin ] ||
        continue
    if "$_python" -I -c 'import sys; sys.exit(sys.version_info < (3, 10))' </dev/null >/dev/null 2>&1; then
        break
    fi
done
[ -z "$_python" ] || exec "$_python" -I -B "$here/../scripts/serve_plugin.py" "$@"
echo "error: Strongroom needs Python 3.10 or newer, and PATH has none. Nothing was changed." >&2
echo "Next: install Python, or name one in STRONGROOM_PYTHON." >&2
exit 7
