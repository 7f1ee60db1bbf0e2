"""somrbf cache"""

from datetime import datetime

from rich.filesize import decimal

from somrbf.core.errors import InputError
from somrbf.settings import CacheSettings
from somrbf.storage.cache import Cache
from somrbf.storage.pruning import Entry, entries_of, prune

_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def main(settings: CacheSettings) -> None:
    cache = Cache.at(settings.cache)
    if settings.action == "list":
        return _list(cache)
    if settings.older_than is None and settings.max_size is None:
        raise InputError("Say what to prune: --older-than 30d, or --max-size 5GB.")
    removed, spared = prune(
        cache, _seconds(settings.older_than) if settings.older_than else None, settings.max_size
    )
    print(f"Removed {len(removed):,} results, {_size(removed)}.")
    if spared:
        print(f"Kept {len(spared):,} more, {_size(spared)}, that a running flow may need.")


def _seconds(age: str) -> float:
    return float(age.rstrip("dhms")) * _SECONDS.get(age[-1], 0)


def _size(entries: list[Entry]) -> str:
    return decimal(sum(entry.size for entry in entries))


def _list(cache: Cache) -> None:
    entries = entries_of(cache)
    by_stage = {
        stage: [entry for entry in entries if entry.stage == stage]
        for stage in sorted({each.stage for each in entries})
    }
    print(cache.root, f"{'stage':<24}{'results':>9}{'size':>12}  last used", sep="\n")
    for stage, own in (by_stage | {"total": entries}).items():
        used = f"{datetime.fromtimestamp(own[-1].last_used):%Y-%m-%d %H:%M}" if own else ""
        print(f"{stage:<24}{len(own):>9,}{_size(own):>12}  {used}")
