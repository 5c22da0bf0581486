"""The `strongroom` command."""

import gc
import os
import sys


def main() -> int:
    try:
        return _run(sys.argv[1:])
    except OSError as error:  # Our own code could not be loaded, as under a low `ulimit -n`.
        hint = "Check the limits that `ulimit -a` shows, then run the command again."
        print(f"error (system_refused): The system refused: {error}\nNext: {hint}", file=sys.stderr)
        return 1


def _run(arguments: list[str]) -> int:
    # The plain form of `run` goes straight to the launcher, without the cost of argparse.
    if _is_plain_run(arguments):
        from strongroom.installer.launch import home, launcher

        name = arguments[1]
        return launcher.main(name, home.resolve_home(None), name, *arguments[3:])
    if arguments == ["tools", "sync"] or (
        arguments[:3] == ["tools", "exec", "--"] and arguments[3:]
    ):
        exit_code = _if_tools_are_in_sync(arguments[3:])
        if exit_code is not None:
            return exit_code
    # Imports make many objects and next to no cycles. Collecting them, as the command starts and
    # as it ends, would be a tenth of an install's time.
    gc.set_threshold(200_000)
    from strongroom.embedded import fallback

    try:
        if not os.path.isfile(__file__):  # This is an embedded installer, in its ZIP.
            from strongroom.embedded import newer_installers

            return fallback.run(arguments, newer_installers.run)
        return fallback.run(arguments)
    finally:
        gc.freeze()


def _if_tools_are_in_sync(command: list[str]) -> int | None:
    """Run `tools sync` or `tools exec` quickly if nothing must be fetched. Else return None."""
    from strongroom.installer.launch import home, synced, tools

    try:
        project = tools.Project.around(".")
        tool_paths = tools.ToolPaths(home.resolve_home(None))
        found = project.with_those_above(tool_paths) if project else []
        counts = [synced.synced_tools(tool_paths, each, needs_all=not command) for each in found]
        if not found or None in counts or (found[1:] and not command):
            return None
        if command:
            return synced.execute(tool_paths, found, command)
        os.write(1, (synced.in_sync_line(counts[0] or 0) + os.linesep).encode())
    except OSError:
        return None  # The whole command knows what to say.
    return 0


def _is_plain_run(arguments: list[str]) -> bool:
    """Say whether the arguments start with `run NAME --`."""
    if len(arguments) < 3 or arguments[0] != "run" or arguments[2] != "--":
        return False
    name = arguments[1]
    return not name.startswith("-") and name.replace("-", "").isalnum()


if __name__ == "__main__":
    sys.exit(main())
