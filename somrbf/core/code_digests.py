"""A digest of the code behind a module, so that no cache outlives an edit to it or to its helpers."""

import ast
import hashlib
import re
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

PACKAGE = "somrbf"
NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "llvmlite", "pyarrow")
# An import statement, as this package's formatter writes one.
_IMPORT = re.compile(rb"^ *((?:from [\w.]+ )?import (?:\([^)]*\)|[\w., ]+(?= *(?:#.*)?\r?$)))", re.MULTILINE)


@cache
def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in NUMERICAL_LIBRARIES}


@cache
def code_digest(module: str) -> str:
    """The digest that a module had when it was first asked for, which is that of the code in memory."""
    return current_digest(module)


def current_digest(module: str) -> str:
    """Digest a module, the libraries' versions, and every module that it reaches by imports.

    Imports are followed through this package and through users' own files, which are read afresh.
    An installed library counts by its version.
    """
    ours = module.partition(".")[0] == PACKAGE
    digests: dict[str, str] = {}
    versions = dict(library_versions())
    waiting = [module]
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in digests or (ours and top != PACKAGE) or not (path := _find_source(name)):
            continue
        if top != PACKAGE and _is_installed(path):
            versions |= {each: metadata.version(each) for each in _distributions().get(top, ())}
            if name == module:
                digests[name] = _digest(path.read_bytes())
            continue
        digests[name], imported = (_read_once if top == PACKAGE else _read)(name, path)
        waiting.extend(imported)
    return _digest(repr((sorted(digests.items()), sorted(versions.items()))).encode())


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


def _read(name: str, path: Path) -> tuple[str, frozenset[str]]:
    """A file's digest, and the names that it imports."""
    source = path.read_bytes()
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    # Parsing all of this package would add a third of a second to each start.
    code = b"\n".join(_IMPORT.findall(source)) if name.partition(".")[0] == PACKAGE else source
    imported = _imports(ast.parse(code), package) if path.suffix == ".py" else ()
    return _digest(source), frozenset(imported)


_read_once, _distributions = cache(_read), cache(metadata.packages_distributions)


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
