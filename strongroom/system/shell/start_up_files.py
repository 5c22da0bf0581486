"""The shell function that puts ~/.local/bin on PATH, by one marked line in each start-up file."""

MARK = "# Added by Strongroom"
FISH_FILE = "fish/conf.d/strongroom.fish"
# The install script needs this where there is no Python, so it is written for sh, and only here.
# It appends, which keeps a file's link and mode. The mark comes last, so a CR lands in a comment.
ADD_TO_PATH = r"""# Takes a start-up file and a line. If it adds that, it prints the name.
add_line() {
    line_end='' last_line=''
    if [ -e "$1" ] || [ -L "$1" ]; then
        [ -f "$1" ] && [ -r "$1" ] && [ -w "$1" ] || return 0
        return_key=$(printf '\r')
        while IFS= read -r last_line; do
            case $last_line in *'MARK'*) return 0 ;; esac
            case $last_line in *"$return_key") line_end=$return_key ;; *) line_end='' ;; esac
        done <"$1"
        case $last_line in *'MARK'*) return 0 ;; esac
    fi
    {
        [ -z "$last_line" ] || printf '%s\n' "$line_end"
        printf '%s MARK%s\n' "$2" "$line_end"
    } 2>/dev/null >>"$1" || return 0
    printf '%s\n' "$1"
}

# shellcheck disable=SC2016 # the lines are for the user's shell to expand
add_to_path() {
    case :$PATH: in *:"$HOME/.local/bin":* | *:"$HOME/.local/bin/":*) return 0 ;; esac
    if [ -n "${GITHUB_PATH-}" ] && printf '%s\n' "$HOME/.local/bin" >>"$GITHUB_PATH"; then
        echo GITHUB_PATH
    fi
    for_sh='case ":$PATH:" in *":$HOME/.local/bin:"*) ;;'
    for_sh=$for_sh' *) export PATH="$HOME/.local/bin:$PATH" ;; esac'
    users_shell=${SHELL-}
    add_line "$HOME/.profile" "$for_sh"
    for start_file in "$HOME/.bash_profile" "$HOME/.bash_login"; do
        if [ -e "$start_file" ]; then add_line "$start_file" "$for_sh"; fi
    done
    if [ -e "$HOME/.bashrc" ] || [ "${users_shell##*/}" = bash ]; then
        add_line "$HOME/.bashrc" "$for_sh"
    fi
    for zsh_folder in "$HOME" "${ZDOTDIR:-$HOME}"; do
        if [ -e "$zsh_folder/.zshrc" ] || [ -e "$zsh_folder/.zshenv" ] ||
            [ "${users_shell##*/}" = zsh ]; then
            add_line "$zsh_folder/.zshenv" "$for_sh"
        fi
    done
    fish_file=${XDG_CONFIG_HOME:-$HOME/.config}/FISH_FILE
    if [ -d "${fish_file%/*/*}" ] || [ "${users_shell##*/}" = fish ]; then
        mkdir -p "${fish_file%/*}" 2>/dev/null || return 0
        add_line "$fish_file" \
            'contains -- $HOME/.local/bin $PATH; or set -gx PATH $HOME/.local/bin $PATH'
    fi
}""".replace("MARK", MARK).replace("FISH_FILE", FISH_FILE)
