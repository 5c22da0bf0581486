"""The part of install.sh that makes a plain copy, on a machine that has no Python."""

from strongroom.system import limits
from strongroom.system.shell.start_up_files import ADD_TO_PATH

# The layout is that of installer/plain/prefix.py, which updates, verifies and removes it too.
_PLAIN_COPY = r"""say() {
    [ -n "$is_quiet" ] || printf '%s\n' "$@"
}

quoted() {
    case $1 in
    *\'*) printf "'%s'\\\\'" "${1%%\'*}" && quoted "${1#*\'}" ;;
    *[!A-Za-z0-9_./+-]*) printf "'%s'" "$1" ;;
    *) printf '%s' "$1" ;;
    esac
}

read_options() {
    prefix=$HOME/.local modifies_path=yes is_quiet='' is_dry_run='' replaces_publisher=''
    allows_downgrade=''
    while [ $# -gt 0 ]; do
        case $1 in
        --prefix)
            prefix=${2-} modifies_path=''
            [ $# -lt 2 ] || shift
            ;;
        --prefix=*) prefix=${1#*=} modifies_path='' ;;
        --no-modify-path) modifies_path='' ;;
        --quiet) is_quiet=yes ;;
        --dry-run) is_dry_run=yes ;;
        --replace-publisher) replaces_publisher=yes ;;
        --allow-downgrade) allows_downgrade=yes ;;
        -h | --help)
            echo "With no Python here, this installs $app as a plain copy, in ~/.local."
            echo 'Options: --prefix DIR, --no-modify-path, --quiet, --dry-run, --replace-publisher,'
            echo '         --allow-downgrade'
            exit 0
            ;;
        *)
            fail 7 requirement_unmet "$1 needs Python 3.10 or newer, and PATH has none." \
                'Leave it out. Or install Python, or name one in STRONGROOM_PYTHON.'
            ;;
        esac
        shift
    done
    case $prefix in
    '' | -*) fail 2 usage '--prefix needs a folder.' 'Name one.' ;;
    \~ | \~/*) prefix=$HOME${prefix#?} ;;
    /*) ;;
    *) prefix=$PWD/$prefix ;;
    esac
    prefix=${prefix%/}
}

is_our_link() {
    case $(readlink "$prefix/$1" || :) in */"$app_name/current/.strongroom/$1") return 0 ;; esac
    return 1
}

is_in_the_way() {
    { [ -e "$prefix/$1" ] || [ -L "$prefix/$1" ]; } && ! is_our_link "$1"
}

# Takes a tree and a function, and calls that with each place that the tree has in the prefix.
for_each_place() {
    while IFS= read -r line && [ "${line%% *}" = p ]; do
        "$2" "${line#p - }"
    done <"$1/.strongroom/contents.txt"
}

require_free() {
    case $1 in bin/*) is_in_the_way "$1" || return 0 ;; *) return 0 ;; esac
    ! grep -qs '# Made by Strongroom: ' "$prefix/$1" || fail 7 requirement_unmet \
        "$prefix/$1 is from a full install, which needs Python 3.10 or newer, and PATH has none." \
        'Install Python, or name one in STRONGROOM_PYTHON.'
    spare=$prefix/$1.old
    while [ -e "$spare" ] || [ -L "$spare" ]; do spare=$spare.old; done
    fail 6 path_taken "$prefix/$1 exists, and Strongroom did not make it." \
        "To take its place, run \`mv $(quoted "$prefix/$1") $(quoted "$spare")\`, then this again."
}

link_to() {
    if [ -e "$prefix/$1" ] || [ -L "$prefix/$1" ]; then return 0; fi
    mkdir -p "$prefix/${1%/*}"
    way_up='' rest=$1
    while [ "$rest" != "${rest#*/}" ]; do way_up=../$way_up rest=${rest#*/}; done
    # Where the folder is itself a link, `..` leads elsewhere.
    [ "$(cd -P "$prefix/${1%/*}/$way_up" && pwd)" = "$(cd -P "$prefix/" && pwd)" ] ||
        way_up=$prefix/
    ln -s "${way_up}lib/strongroom/$app_name/current/.strongroom/$1" "$prefix/$1"
}

has_this_key() {
    grep -qsF -e "\"$key\"" "$copy/publisher.json" ||
        { [ "$key" = unsigned ] && ! grep -qs '"key": "' "$copy/publisher.json"; }
}

apply_guards() {
    if grep -qs '"key": "' "$copy/publisher.json"; then
        ! grep -q '"key_is_first_use": false' "$copy/publisher.json" || fail 7 requirement_unmet \
            "You pinned a key for $app_name, and only Python can check its signatures." \
            'Install Python, or name one in STRONGROOM_PYTHON.'
        has_this_key || [ -n "$replaces_publisher" ] || fail 6 publisher_changed \
            "This script has another key than the $app_name in $prefix." \
            'If its publisher has changed keys, or you trust this one, add --replace-publisher.'
    fi
    if has_this_key && grep -qsF "    \"${app#* }\": \"" "$copy/last-check.json"; then
        fail 6 withdrawn "Its publisher has withdrawn $app." 'Fetch the present script.'
    fi
}

# Succeeds if the installed version is newer than the script's, and has not been withdrawn.
keeps_newer_version() {
    [ -z "$allows_downgrade" ] && [ -n "$order" ] && has_this_key || return 1
    [ -f "$copy/current/.strongroom/order" ] || return 1
    read -r installed_order <"$copy/current/.strongroom/order"
    expr "x$installed_order" \> "x$order" >/dev/null || return 1
    installed=$(expr "x$active" : 'x\(.*\)-[0-9a-f]\{12\}')
    # The index has one line for each version, with its keys in the order of the alphabet.
    ! grep -qsF "    \"$installed\": \"" "$copy/last-check.json" &&
        ! download "$index" 2>/dev/null </dev/null | head -c <INDEX_BYTES> |
        grep -qF "\"version\": \"$installed\", \"withdrawn\": \""
}

# Takes the unpacked tree. It comes in by one rename, and becomes the active one by another.
put_in_place() {
    mkdir -p "$copy"
    draft=$(mktemp -d "${copy%/*}/.strongroom-tmp-XXXXXX")
    trap 'rm -rf "$work" "$draft"' EXIT
    mv "$1" "$draft/tree"
    if ! has_this_key; then
        rm -f "$copy/publisher.json" "$copy/last-check.json" "$copy/last-index.json"
        if [ "$key" != unsigned ]; then
            printf '{"format": 1, "key": "%s"}\n' "$key" >"$draft/publisher.json"
            mv -f "$draft/publisher.json" "$copy/"
        fi
    fi
    [ ! -e "$copy/$tree" ] || tree=$tree-${draft##*-}
    sync -f "$draft" 2>/dev/null || :
    mv "$draft/tree" "$copy/$tree"
    for_each_place "$copy/$tree" link_to
    ln -s "$tree" "$draft/current"
    mv -f "$draft/current" "$copy/"
    for old in "$copy"/*; do
        case ${old##*/} in "$tree" | current | kept-*) continue ;; esac
        [ ! -f "$old/.strongroom/uninstall" ] || sh "$old/.strongroom/uninstall" --replaced
    done
}

install_plain_copy() {
    read_options "$@"
    require tar gzip grep dirname mkdir rmdir mv ln readlink expr head
    copy=$prefix/lib/strongroom/$app_name
    active=$(readlink "$copy/current" || :)
    if keeps_newer_version; then
        say "$app_name $installed is installed, which is newer than this script's $app." \
            'Nothing changed. To go back to the older version, add --allow-downgrade.'
        return
    fi
    if [ -n "$is_dry_run" ]; then
        say "Would install $app as a plain copy in $prefix, since this machine has no Python."
        return
    fi
    for folder in "${copy%/*}" "$copy"; do
        [ ! -L "$folder" ] || fail 6 path_taken "$folder is a link." 'Choose another --prefix.'
    done
    if [ -e "$copy/current" ] && [ ! -L "$copy/current" ]; then
        fail 6 path_taken "$copy/current must be a link." "Move $copy away, then run this again."
    fi
    apply_guards
    if [ "${active#"$tree"}" != "$active" ] && has_this_key && is_our_link "bin/$command" &&
        sh "$copy/current/.strongroom/uninstall" --check 2>/dev/null; then
        say "$app is already installed; nothing changed."
    else
        users_umask=$(umask)
        umask 022
        make_work_folder
        get_tarball
        gzip -dc <"$file" | (cd "$work" && tar -xof -) || fail 1 system_refused \
            "$app could not be unpacked into $work." 'Make room there, or name another TMPDIR.'
        unpacked=${file%.tar.gz}
        for_each_place "$unpacked" require_free
        mkdir "$work/home"
        said=$(sh "$unpacked/.strongroom/profile" "$work/home" </dev/null) || case $? in
        7) fail 7 requirement_unmet "$app cannot run here. $said" 'Install that first.' ;;
        *) fail 3 profile_mismatch "$app fails its trial run here. $said" 'Tell its publisher.' ;;
        esac
        mkdir -p "$prefix/lib" 2>/dev/null && [ -w "$prefix/lib" ] || [ -w "${copy%/*}" ] ||
            fail 1 system_refused "You may not write to $prefix/lib." 'Choose another --prefix.'
        put_in_place "$unpacked"
        umask "$users_umask"
        say "Installed $app as a plain copy in $prefix, since this machine has no Python."
    fi
    case :$PATH: in
    *:"$prefix/bin":*) say "Run: $command" ;;
    *)
        added=$([ -z "$modifies_path" ] || add_to_path)
        [ -z "$added" ] || say "Added $prefix/bin to PATH for new shells, in:" "$added"
        say "Run: $(quoted "$prefix/bin/$command")"
        ;;
    esac
    say 'Update: run this script again' "Remove: sh $(quoted "$copy/current/.strongroom/uninstall")"
}"""
FUNCTIONS = f"{ADD_TO_PATH}\n\n{_PLAIN_COPY}\n\n".replace("<INDEX_BYTES>", str(limits.INDEX_BYTES))
