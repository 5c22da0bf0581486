"""Print one CycloneDX file for the project's tools, and the libraries that are built into them.

example:
  strongroom tools sbom > tools.cdx.json && osv-scanner scan source -L tools.cdx.json
"""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from strongroom.commands import add_project
from strongroom.commands.tools import tools_of
from strongroom.system.report import Reporter

if TYPE_CHECKING:
    from strongroom.lifecycle.tools.sbom import ToolsSbom


def configure(parser: ArgumentParser) -> None:
    add_project(parser)


def run(options: Namespace, reporter: Reporter) -> ToolsSbom:
    return tools_of(options, reporter).sbom()


def render(result: ToolsSbom, _home: str) -> bytes:
    return json.dumps(result["sbom"], indent=1).encode() + b"\n"
