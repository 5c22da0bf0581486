"""The script that removes a plain copy where there is no Python. Each copy holds it."""

UNINSTALL = r"""#!/bin/sh
# The install script runs this with --replaced for an old version, and with --check for its own.
{
set -eu
tree=$(CDPATH='' cd -P -- "$(dirname -- "$0")/.." && pwd)
app=${tree%/*}
prefix=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
prefix=${prefix%/lib/strongroom/*}
contents=$tree/.strongroom/contents.txt
job=${1-}
case $#$job in
0 | 1--replaced | 1--check) ;;
*)
    echo "With no option, this removes ${app##*/} from $prefix, and keeps files that you added."
    case $job in --dry-run | --help | -h) exit 0 ;; *) exit 2 ;; esac
    ;;
esac

# These two are about the line that was just read. Neither goes through a link.
is_inside() {
    path=$tree/$name
    [ "$(cd -P "${path%/*}" 2>/dev/null && pwd)" = "${path%/*}" ]
}

is_unchanged() {
    is_inside || return 1
    if [ "$kind" = l ]; then [ -L "$path" ] && return 0 || return 1; fi
    if [ ! -f "$path" ] || [ -L "$path" ]; then return 1; fi
    found=$({ sha256sum || shasum -a 256 || openssl dgst -sha256 -r; } <"$path" 2>/dev/null) || :
    [ "${found%% *}" = "$sha256" ]
}

if [ -z "$job" ]; then rm -f "$app/current"; fi
while IFS= read -r line; do
    kind=${line%% *} line=${line#* }
    sha256=${line%% *} name=${line#* }
    case $job/$kind in
    --check/p) [ -e "$prefix/$name" ] ;;
    --check/[fxl]) is_unchanged ;;
    --check/*) ;;
    */p)
        case $(readlink "$prefix/$name" || :) in
        */"${app##*/}/current/.strongroom/$name") [ -e "$prefix/$name" ] || rm "$prefix/$name" ;;
        esac
        ;;
    */d) if is_inside; then rmdir "$path" 2>/dev/null || :; fi ;;
    *) if is_unchanged; then rm -f "$path"; fi ;;
    esac
done <"$contents"
[ "$job" != --check ] || exit 0
rm -f "$contents"
rmdir "$tree/.strongroom" 2>/dev/null || :
if ! rmdir "$tree" 2>/dev/null; then
    kept=$(mktemp -d "$app/kept-XXXXXX")
    mv "$tree" "$kept"
    echo "Files that were added or changed are kept in $kept" >&2
fi
if [ -z "$job" ]; then
    for other in "$prefix/lib/strongroom/${app##*/}"/*/.strongroom/uninstall; do
        case $other in */kept-*) ;; *) [ ! -f "$other" ] || sh "$other" --replaced ;; esac
    done
    rm -f "$app/publisher.json" "$app/last-check.json" "$app/last-index.json"
    rmdir "$app" "${app%/*}" 2>/dev/null || :
    echo "Uninstalled ${app##*/}."
fi
exit
}
"""
