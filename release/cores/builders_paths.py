"""Take out of a Python core the paths of the machine that built it, which installers write in."""

import re

from strongroom.release.recipes.inputs import Inputs

_WHERE_IT_CAME_FROM = re.compile(r"(.*/)?[^/]+\.dist-info/(direct_url|uv_cache|uv_build)\.json")
# Where the interpreter's path is long or has a space, the script starts in the shell.
_INTERPRETER_LINE = re.compile(
    rb"#!/bin/sh\n'''exec' [^\n]*python[^\n]*\n' '''"
    rb"|#!(?!/usr/bin/env )[^\n]*[/\\]python[\w.]*\"?(?=\r?\n)"
)
_SCRIPT_FOLDER = re.compile(r"(bin|Scripts)/[^/]+")


def remove(contents: Inputs) -> None:
    gone = {name for name in contents.files if _WHERE_IT_CAME_FROM.fullmatch(name)}
    for name in gone:
        del contents.files[name]
    for name in [name for name in contents.files if _SCRIPT_FOLDER.fullmatch(name)]:
        with contents.files[name].open("rb") as file:
            start = file.read(4096)
            if found := _INTERPRETER_LINE.match(start):
                contents.replace(
                    name, b"#!/usr/bin/env python3" + start[found.end() :] + file.read()
                )
    for name in [name for name in contents.files if name.endswith(".dist-info/RECORD")]:
        contents.replace(name, _without_changed(contents.files[name].read_bytes()))


def _without_changed(record: bytes) -> bytes:
    """Drop the lines of those files, whose digests would still tell one builder from another."""
    lines = record.splitlines(keepends=True)
    paths = (line.partition(b",")[0].decode(errors="replace").replace("../", "") for line in lines)
    return b"".join(
        line
        for line, path in zip(lines, paths, strict=True)
        if not (_WHERE_IT_CAME_FROM.fullmatch(path) or _SCRIPT_FOLDER.fullmatch(path))
    )
