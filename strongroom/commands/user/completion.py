"""Print the completion script for a shell. Add one of these to its start-up file:

eval "$(strongroom completion bash)"
eval "$(strongroom completion zsh)"      # after compinit
strongroom completion fish | source
strongroom completion powershell | Out-String | Invoke-Expression
"""

from argparse import SUPPRESS, ArgumentParser, Namespace

from strongroom.commands.catalog import SUMMARIES, TOOLS_COMMANDS, load
from strongroom.installer.installed import state
from strongroom.installer.launch.home import resolve_home
from strongroom.system.report import Reporter

# Each asks this command, and falls back to file names.
_SCRIPTS = {
    "bash": """\
_strongroom() {
    COMPREPLY=($(strongroom completion bash --line="${COMP_LINE:0:COMP_POINT}" 2>/dev/null))
}
complete -o default -F _strongroom strongroom""",
    "zsh": """\
_strongroom() {
    local found=($(strongroom completion zsh --line="${words[1,CURRENT]}" 2>/dev/null))
    compadd -a found || _files
}
compdef _strongroom strongroom""",
    "fish": """\
complete -c strongroom -a '(strongroom completion fish --line=(commandline -cp) 2>/dev/null)'""",
    "powershell": """\
Register-ArgumentCompleter -Native -CommandName strongroom -ScriptBlock {
    param($word, $command, $position)
    $length = $position - $command.Extent.StartOffset
    $line = "$command".PadRight($length).Substring(0, $length).Replace('"', '')
    strongroom completion powershell "--line=$line" | Where-Object { $_ }
}""",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=_SCRIPTS)
    parser.add_argument("--line", help=SUPPRESS)


def run(options: Namespace, _reporter: Reporter) -> dict[str, str]:
    if options.line is None:
        return {"text": _SCRIPTS[options.shell]}
    before = options.line.split()
    typed = before.pop() if before and not options.line[-1].isspace() else ""
    found = _candidates(before, typed.startswith("-"))
    return {"text": "\n".join(word for word in found if word.startswith(typed))}


def render(result: dict[str, str], _home: str) -> str:
    return result["text"]


def _candidates(before: list[str], wants_option: bool) -> list[str]:
    """List the words that may come next. A token is never offered, since it must be typed."""
    name = next((word for word in before if word in SUMMARIES), None)
    if name is None:
        return (
            ["--help", "--home", "--json", "--quiet", "--version"]
            if wants_option
            else list(SUMMARIES)
        )
    if "--" in before:
        return []
    if name == "tools":
        second = next(
            (word for word in before[before.index(name) :] if word in TOOLS_COMMANDS), None
        )
        if second is None:
            return list(TOOLS_COMMANDS)
        name = f"tools {second}"
    actions = [each for each in load(name)[1]._actions if each.help != SUPPRESS]
    options = {word: each for each in actions for word in each.option_strings}
    if before[-1] in options and options[before[-1]].nargs != 0:
        return list(options[before[-1]].choices or [])
    if wants_option:
        return [word for word in options if word.startswith("--")]
    first = next((each for each in actions if not each.option_strings), None)
    if first and str(first.metavar).startswith("NAME"):
        home = before[before.index("--home") + 1] if "--home" in before else None
        return [app.name for app in state.all_apps(resolve_home(home))]
    return list(first.choices or []) if first else []
