"""Rewriting the trees that earlier releases stored, where a class has since changed or gone."""

from collections.abc import Callable
from typing import Any

from somrbf.storage.tree import Tree

# By permanent name: from an object's stored fields to the tree that stands for it today.
_MIGRATIONS: dict[str, Callable[[dict[str, Any]], Tree]] = {
    "somrbf.auto_predictor:AutoPredictor": lambda fields: fields["model"],
}


def migrated(tree: Tree) -> Tree:
    if isinstance(tree, list):
        return list(map(migrated, tree))
    if not isinstance(tree, dict):
        return tree
    node = {key: migrated(value) for key, value in tree.items()}
    migration = _MIGRATIONS.get(node["object"]) if "fields" in node and "object" in node else None
    return migration(node["fields"]) if migration else node
