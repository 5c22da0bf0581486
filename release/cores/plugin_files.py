"""A plugin's share of a core: its static files, and the tool list that the core must match."""

from collections.abc import Callable
from pathlib import Path

from strongroom.hosts import manifests
from strongroom.installer.chain import handshake, requirements, staging
from strongroom.installer.chain.admission import admit
from strongroom.installer.chain.fetch import fetch_core
from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.source import Offer
from strongroom.installer.trust.policies import NoKey
from strongroom.locks import lock as locks
from strongroom.locks.lock import Lock
from strongroom.locks.plugin import Plugin
from strongroom.release.recipes import inputs
from strongroom.release.recipes.inputs import BadInput, Inputs
from strongroom.release.recipes.recipe import Recipe
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents, trees
from strongroom.system.report import Reporter

_STATIC = "strongroom-plugin/files"
_TOOLS = "strongroom-plugin/tools.json"


class PluginFiles:
    """Adds the files to each core of one pack, so that all of them pin the same tools."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._listing: handshake.Listing | None = None
        if recipe.plugin and recipe.plugin.tools:
            path = str(recipe.path.parent / recipe.plugin.tools)
            data = documents.read(path, "invalid_recipe")
            self._listing = handshake.read_listing(data, path, "invalid_recipe")

    def add_to(
        self, contents: Inputs, top: str, scratch: Path, draft: Callable[[Path], Lock]
    ) -> Plugin | None:
        """Return the lock's section. `draft` writes the core as it is so far."""
        plugin = self._recipe.plugin
        if plugin is None:
            return None
        if plugin.from_:
            self._add_static(contents, self._recipe.path.parent / plugin.from_, scratch)
        if plugin.mcp is not None:
            self._listing = self._listing or self._ask(plugin.mcp, scratch, draft)
            data = handshake.dump_listing(self._listing)
            contents.add_content(_TOOLS, [data], len(data))
        return plugin._replace(
            from_=plugin.from_ and f"{top}/{_STATIC}",
            tools=None if plugin.mcp is None else f"{top}/{_TOOLS}",
        )

    def _add_static(self, contents: Inputs, folder: Path, scratch: Path) -> None:
        try:
            if not folder.is_dir():
                raise BadInput("there is no such folder")
            static = Inputs(scratch)
            inputs.gather(static, folder, None, None, self._recipe.exclude.match_file)
            static.copy_links()
            for name, path in static.files.items():
                if manifests.is_reserved(name):
                    raise BadInput(f"{name} would take the place of a file that is generated")
                if name.rpartition("/")[2] == "SKILL.md" and not name.startswith("skills/"):
                    raise BadInput(f"no host would find {name}; it belongs in skills/NAME/")
                contents.add_file(f"{_STATIC}/{name}", path)
        except BadInput as problem:
            hint = "Keep skills and other static files there. The recipe gives the manifests."
            raise self._recipe.error(
                "plugin.from", "cannot be packed", found=f"{folder}: {problem}", hint=hint
            ) from None

    def _ask(
        self, arguments: tuple[str, ...], scratch: Path, draft: Callable[[Path], Lock]
    ) -> handshake.Listing:
        lock = draft(scratch / "draft.zip")
        if error := requirements.first_unmet(lock, None):
            raise self._recipe.error(
                "plugin.tools",
                "is missing, and no core can be asked for its tools on this machine",
                expected=error.expected,
                found=error.found,
                hint="Save the result of tools/list as a JSON file, and name it there.",
            )
        core = str(scratch / "draft.zip")
        quiet = Reporter()
        offer = Offer(locks.dump(lock), LocalSource(core), core)
        admitted = admit(NoKey().trust(offer, quiet), None, quiet)
        with trees.scratch_folder(str(scratch)) as copy:
            with fetch_core(admitted, core, str(scratch / "spool"), quiet) as archive:
                staged = staging.stage(archive, copy, None, quiet)
            try:
                return handshake.list_tools(staged.runtime, arguments, copy)
            except StrongroomError as error:
                error.summary = (
                    f"The core, run with {list(arguments)}, is not a working MCP server."
                )
                error.hint = "Check plugin.mcp. A server's own messages belong on stderr."
                raise
