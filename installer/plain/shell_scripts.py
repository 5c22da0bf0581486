"""The script that removes a plain copy where there is no Python. Each copy holds it."""

UNINSTALL = r"""#!/bin/sh
# Remove this plain copy. Files that were added to it, or changed, are kept.
# With --replaced, the links that another version has taken over stay.
{
set -eu
tree=$(CDPATH='' cd -P -- "$(dirname -- "$0")/.." && pwd)
app=${tree%/*}
prefix=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
prefix=${prefix%/lib/strongroom/*}
contents=$tree/.strongroom/contents.txt
is_replaced=${1-}

is_unchanged() {
    [ -f "$1" ] && [ ! -L "$1" ] || return 1
    found=$({ sha256sum || shasum -a 256 || openssl dgst -sha256 -r; } <"$1" 2>/dev/null) || :
    [ "${found%% *}" = "$2" ]
}

if [ -z "$is_replaced" ]; then rm -f "$app/current"; fi
while IFS= read -r line; do
    kind=${line%% *} line=${line#* }
    sha256=${line%% *} name=${line#* }
    case $kind/$name in
    ?/.strongroom*) ;;
    p/*)
        case $(readlink "$prefix/$name" || :) in
        */"${app##*/}/current/.strongroom/$name") [ -e "$prefix/$name" ] || rm "$prefix/$name" ;;
        esac
        ;;
    [fx]/*) if is_unchanged "$tree/$name" "$sha256"; then rm -f "$tree/$name"; fi ;;
    l/*) [ ! -L "$tree/$name" ] || rm "$tree/$name" ;;
    d/*) rmdir "$tree/$name" 2>/dev/null || : ;;
    esac
done <"$contents"
rm -rf "$tree/.strongroom"
if ! rmdir "$tree" 2>/dev/null; then
    kept=$(mktemp -d "$app/kept-XXXXXX")
    mv "$tree" "$kept"
    echo "Files that were added or changed are kept in $kept" >&2
fi
if [ -z "$is_replaced" ]; then
    rm -f "$app/publisher.json" "$app/last-check.json" "$app/last-index.json"
    rmdir "$app" "${app%/*}" 2>/dev/null || :
    echo "Uninstalled ${app##*/}."
fi
exit
}
"""
