"""A digest of the code behind a module, so that no cache outlives an edit to it or to its helpers."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module, metadata
from importlib.util import resolve_name
from pathlib import Path

NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "llvmlite", "pyarrow")


@cache
def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in NUMERICAL_LIBRARIES}


@cache
def code_digest(module: str) -> str:
    """Digest a module, every module of its package that it reaches by imports, and the libraries."""
    digests: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in digests and (source := _read_source(name, package_of=module)):
            digests[name], imported = source
            waiting.extend(imported)
    return hashlib.sha256(repr((sorted(digests.items()), library_versions())).encode()).hexdigest()


def _read_source(name: str, package_of: str) -> tuple[str, frozenset[str]] | None:
    path = _find_source(name) if name.partition(".")[0] == package_of.partition(".")[0] else None
    return _digest_and_imports(name, path) if path else None


@cache
def _find_source(name: str) -> Path | None:
    """The file of a module, found without running it. None if the name is no module."""
    if file := getattr(sys.modules.get(name), "__file__", None):
        return Path(file)
    parent, _, child = name.rpartition(".")
    parent_file = _find_source(parent) if parent else None
    if parent_file is None or parent_file.name != "__init__.py":
        return None
    folder = Path(import_module(parent).__path__[0])
    return next((p for p in (folder / f"{child}.py", folder / child / "__init__.py") if p.is_file()), None)


@cache
def _digest_and_imports(name: str, path: Path) -> tuple[str, frozenset[str]]:
    source = path.read_bytes()
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    return hashlib.sha256(source).hexdigest(), frozenset(_imports(ast.parse(source), package))


def _imports(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = resolve_name("." * node.level + (node.module or ""), package)
        yield base
        yield from (f"{base}.{alias.name}" for alias in node.names)
    else:
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _imports(child, package)
