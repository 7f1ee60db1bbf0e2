"""A digest of the code behind a module, so that no cache outlives an edit to it or to its helpers."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

PACKAGE = "somrbf"
NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "llvmlite", "pyarrow")


@cache
def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in NUMERICAL_LIBRARIES}


@cache
def code_digest(module: str) -> str:
    """Digest a module, the libraries' versions, and every module that it reaches by imports.

    Imports are followed through this package and through users' own files, but not into installed libraries.
    """
    ours = module.partition(".")[0] == PACKAGE
    digests: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in digests or (ours and top != PACKAGE) or not (path := _find_source(name)):
            continue
        if top == PACKAGE or not _is_installed(path):
            digests[name], imported = _digest_and_imports(name, path)
            waiting.extend(imported)
        else:
            version = getattr(sys.modules.get(top), "__version__", "") if name == module else ""
            digests[name] = f"{_digest(path.read_bytes())} {version}"
    return _digest(repr((sorted(digests.items()), library_versions())).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _is_installed(path: Path) -> bool:
    return "site-packages" in path.parts or path.is_relative_to(sysconfig.get_path("stdlib"))


@cache
def _find_source(name: str) -> Path | None:
    """The file of a module, found without running it. None if the name is no module."""
    if file := getattr(sys.modules.get(name), "__file__", None):
        return Path(file)
    parent, _, child = name.rpartition(".")
    # In an editable install, `flows` and `tasks` lie outside the package's folder.
    if parent in ("", PACKAGE):
        spec = None if name in sys.modules else find_spec(name)
        return Path(spec.origin) if spec and spec.origin and spec.has_location else None
    package = _find_source(parent)
    folders = [package.parent] if package and package.name == "__init__.py" else []
    candidates = (path for each in folders for path in (each / f"{child}.py", each / child / "__init__.py"))
    return next((path for path in candidates if path.is_file()), None)


@cache
def _digest_and_imports(name: str, path: Path) -> tuple[str, frozenset[str]]:
    source = path.read_bytes()
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    imported = _imports(ast.parse(source), package) if path.suffix == ".py" else ()
    return _digest(source), frozenset(imported)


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
