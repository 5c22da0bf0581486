"""Hold an SBOM to CycloneDX's schema, with one verdict everywhere and in linear time.

The library's own validator checks whichever formats the installed packages happen to know, and
compares every pair of components. Only its private `_res` says where the schemas are.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jsonschema
from cyclonedx.schema import SchemaVersion, _res
from referencing import Registry
from referencing.jsonschema import DRAFT7

from strongroom.sbom.check import BadSbom, Object

_SCHEMA_SITE = "http://cyclonedx.org/schema/"  # It is only a name, and is never asked.
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S*")


def require_schema(document: Object) -> None:
    path = _res.BOM_JSON_STRICT[SchemaVersion.from_version(document["specVersion"])]
    assert path
    referred_to = [
        (_SCHEMA_SITE + Path(each).name, DRAFT7.create_resource(_load(each)))
        for each in (_res.SPDX_JSON, _res.JSF, _res.CRYPTOGRAPHY_DEFS)
    ]
    # A signature's algorithm is a known name or else a URI, so this one format must be checked.
    formats = jsonschema.FormatChecker(formats=())
    formats.checks("uri")(_is_uri)
    kind = jsonschema.validators.extend(  # type: ignore[no-untyped-call]
        jsonschema.Draft7Validator, {"uniqueItems": _unique_items}
    )
    validator = kind(
        _load(path), registry=Registry().with_resources(referred_to), format_checker=formats
    )
    if fault := next(validator.iter_errors(document), None):
        raise BadSbom(f"{fault.json_path.removeprefix('$.')}: {fault.message[:300]}")


def _load(path: str) -> Any:
    return json.loads(Path(path).read_bytes())


def _is_uri(value: object) -> bool:
    return not isinstance(value, str) or _URI.fullmatch(value) is not None


def _unique_items(
    _validator: object, is_required: bool, value: object, _schema: object
) -> Iterator[jsonschema.ValidationError]:
    if not is_required or not isinstance(value, list):
        return
    first_places: dict[str, int] = {}
    for place, item in enumerate(value):
        first = first_places.setdefault(json.dumps(item, sort_keys=True), place)
        if first != place:
            yield jsonschema.ValidationError(f"[{place}] is the same as [{first}]")
