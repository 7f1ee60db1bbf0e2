"""The one way from a stage's result or a fitted model to JSON and Parquet, and back.

A value becomes a *tree* of plain JSON. Its arrays, tables and bytes are the *leaves*, and each is stored as a
Parquet file. Reading builds only this package's own dataclasses and estimators, so it runs no stored code.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from somrbf.core.errors import InputError

Tree: TypeAlias = Any
_PACKAGE = "somrbf."


class Naming(Protocol):
    """How a tree names classes and their fields."""

    def describe(self, kind: type, fields: dict[str, Any]) -> tuple[str, dict[str, Any]]: ...

    def resolve(self, name: str, fields: dict[str, Any]) -> tuple[Any, dict[str, Any]]: ...


class CurrentNames:
    """Names any class of ours by its module. That serves the cache, whose keys change with the code."""

    def describe(self, kind: type, fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        return f"{kind.__module__}:{kind.__name__}", fields

    def resolve(self, name: str, fields: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        module, _, attribute = name.partition(":")
        importable = module.startswith(_PACKAGE) and "._" not in module
        kind = getattr(import_module(module), attribute, None) if importable else None
        if not _is_ours(kind):
            raise ValueError(f"{name} is not a type that somrbf stores")
        return kind, fields


CURRENT_NAMES = CurrentNames()


def to_tree(
    value: Any, leaf: Callable[[Any, str], Tree], naming: Naming = CURRENT_NAMES, name: str = "value"
) -> Tree:
    """Describe a value. `leaf(value, name)` describes whatever is no scalar, container or object of ours."""
    if type(value) is np.random.RandomState:
        # A generator that a fit has drawn from says nothing about the model.
        return None
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if type(value) in (list, tuple):
        items = [to_tree(item, leaf, naming, name) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": [[key, to_tree(item, leaf, naming, name)] for key, item in value.items()]}
    kind = type(value)
    if not _is_ours(kind):
        return leaf(value, name)
    names = (
        [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else vars(value)
    )
    public = {each: getattr(value, each) for each in names if not each.startswith("_")}
    class_name, fields = naming.describe(kind, public)
    trees = {each: to_tree(item, leaf, naming, each) for each, item in fields.items()}
    return {"object": class_name, "fields": trees}


def from_tree(tree: Tree, leaf: Callable[[Tree], Any], naming: Naming = CURRENT_NAMES) -> Any:
    if isinstance(tree, list):
        return [from_tree(item, leaf, naming) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if "float" in tree:
        return float(tree["float"])
    if "tuple" in tree:
        return tuple(from_tree(tree["tuple"], leaf, naming))
    if "dict" in tree:
        return {key: from_tree(item, leaf, naming) for key, item in tree["dict"]}
    if "object" not in tree:
        return leaf(tree)
    kind, trees = naming.resolve(tree["object"], tree["fields"])
    fields = {name: from_tree(item, leaf, naming) for name, item in trees.items()}
    learned = {name: fields.pop(name) for name in list(fields) if name.endswith("_") and name[0] != "_"}
    value = kind(**fields)
    vars(value).update(learned)
    return value


def branch(tree: Tree, step: str | int) -> Tree:
    """The tree of an object's field, or of a list's item."""
    return tree[step] if isinstance(step, int) else tree["fields"][step]


def nodes_of(tree: Tree) -> Iterator[dict[str, Any]]:
    """Every object, leaf and other tagged value in a tree."""
    waiting = [tree]
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            yield node
            waiting.extend((node["fields"] if "object" in node else node).values())
        elif isinstance(node, list):
            waiting.extend(node)


def _is_ours(kind: Any) -> bool:
    storable = dataclasses.is_dataclass(kind) or hasattr(kind, "get_params")
    return isinstance(kind, type) and storable and kind.__module__.startswith(_PACKAGE)


def to_parquet(leaf: Any) -> tuple[bytes, dict[str, Any]]:
    """A leaf as a Parquet file, and what else rebuilds it. An array's last axis gives the columns."""
    if isinstance(leaf, pa.Table):
        table, about = leaf.combine_chunks(), {"kind": "table"}
    elif isinstance(leaf, bytes):
        table, about = pa.table({"bytes": [leaf]}), {"kind": "bytes"}
    elif isinstance(leaf, np.ndarray):
        width = leaf.shape[-1] if leaf.ndim > 1 else 1
        columns: Any = np.ascontiguousarray(leaf.reshape(-1, width).T) if leaf.size else [[]]
        table = pa.table({f"c{index}": column for index, column in enumerate(columns)})
        about = {"kind": "array", "dtype": leaf.dtype.str, "shape": list(leaf.shape)}  # type: ignore[dict-item]
    else:
        kind = type(leaf)
        raise InputError(
            f"{kind.__module__}.{kind.__name__} cannot be stored without pickle. Use joblib.dump."
        )
    # Measured numbers do not compress, and trying takes longer than writing them.
    lean = {"compression": "none", "use_dictionary": False, "write_statistics": False, "store_schema": False}
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **(lean if about["kind"] == "array" else {}))
    return sink.getvalue().to_pybytes(), about


def from_parquet(content: bytes, about: dict[str, Any]) -> Any:
    table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    if about["kind"] == "table":
        return table
    if about["kind"] == "bytes":
        return table["bytes"][0].as_py()
    columns = np.column_stack([_values(column) for column in table.columns])
    return columns.astype(about["dtype"], copy=False).reshape(about["shape"])


def _values(column: pa.ChunkedArray) -> np.ndarray:
    # `to_numpy` would import pandas, which takes longer than loading a model.
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])
    return np.array(column.to_pylist())
