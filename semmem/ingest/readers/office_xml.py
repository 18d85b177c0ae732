"""The XML inside an office file. Names are matched alone, as Strict files have other namespaces."""

import posixpath
from collections.abc import Mapping
from typing import Any

from lxml import etree

# Each member of the zip archive, by its name.
Parts = Mapping[str, bytes]


def parse(content: bytes | None) -> Any:
    """The root element, which is empty if the part is missing or holds no XML."""
    parser = etree.XMLParser(resolve_entities=False, recover=True)
    root = etree.fromstring(content, parser) if content else None
    return etree.Element("missing") if root is None else root


def written(root: Any) -> bytes:
    return bytes(etree.tostring(root, encoding="utf-8", xml_declaration=True))


def attribute(element: Any, name: str) -> str:
    attributes = {} if element is None else element.attrib
    return next((str(v) for key, v in attributes.items() if key.rpartition("}")[2] == name), "")


def related(parts: Parts, member: str) -> dict[str, str]:
    """The members that `member` refers to, by the id of each reference."""
    folder, file = posixpath.split(member)
    listed = parse(parts.get(f"{folder}/_rels/{file}.rels")).iter("{*}Relationship")
    paths = {each.get("Id"): posixpath.join(folder, each.get("Target", "")) for each in listed}
    return {key: posixpath.normpath(path).strip("/") for key, path in paths.items()}
