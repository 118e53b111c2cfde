#!/usr/bin/python3
"""Check that includes follow LAYERS, and form no cycle among modules or directories."""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

# Lowest first. A file may include its own layer and any earlier one.
LAYERS = """
core/mdp.h core/mdp_program.h core/base core/sparse
core/graph core/linalg core/model core/undiscounted core/program core/bellman
core/solvers core/simulation core/tasks core/templates
api/base api/document api/parsers api/model api/result api/encoders api/tasks api
server/base server/store server/scheduler server/jobs server/http
server/resources server/cli server
""".split()
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)

Include = tuple[Path, Path]


def list_includes() -> Iterator[Include]:
    for root in ("core", "api", "server"):
        for source in sorted(Path(root).rglob("*")):
            if source.suffix in (".c", ".cpp", ".h"):
                for header in INCLUDE.findall(source.read_text()):
                    yield source, Path(header)


def find_layer(path: Path) -> int:
    for index, layer in enumerate(LAYERS):
        is_root = "/" not in layer
        if path.parent == Path(layer) if is_root else path.is_relative_to(layer):
            return index
    raise SystemExit(f"{path} is in no layer: add its directory to LAYERS in {__file__}")


def get_module(path: Path) -> Path:
    return path.with_suffix("")


def get_directory(path: Path) -> Path:
    return path.parent


def find_cycle(includes: list[Include], get_node: Callable[[Path], Path]) -> list[Path]:
    graph = defaultdict(set)
    for source, header in includes:
        if get_node(source) != get_node(header):
            graph[get_node(header)].add(get_node(source))
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return []


def main() -> None:
    includes = list(list_includes())
    errors = [
        f"{source} includes {header}, which is in a higher layer"
        for source, header in includes
        if find_layer(header) > find_layer(source)
    ]
    for get_node in (get_module, get_directory):
        if cycle := find_cycle(includes, get_node):
            errors.append("Include cycle: " + " -> ".join(map(str, cycle)))
    if errors:
        sys.exit("\n".join(errors))
    print(f"  includes: {len(includes)} checked")


if __name__ == "__main__":
    main()
