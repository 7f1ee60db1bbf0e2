"""Every model that a flow can fit, by name. A new kind of model is a `ModelKind`, and a line here."""

from collections.abc import Collection

from somrbf.core.errors import InputError, suggestion
from somrbf.core.plugins import is_plugin
from somrbf.settings import ModelSettings
from somrbf.training.auto import Auto
from somrbf.training.baselines import PEERS, Mean, Peer, Ridge, Zero
from somrbf.training.model_kind import ModelKind
from somrbf.training.networks import SingleNetwork

PROTOCOLS = ("paper", "tuned")
BASELINES = ("zero", "mean")
ORACLE = "oracle-rbf"

MODELS: dict[str, ModelKind] = {
    "zero": Zero(),
    "mean": Mean(),
    "rbf": SingleNetwork("inputs"),
    "som-rbf": SingleNetwork("positions"),
    "svm-rbf": SingleNetwork("positions", "svm"),
    "bsom-rbf": SingleNetwork("positions", "bsom"),
    "rbf-full": SingleNetwork("inputs", "all"),
    "som-rbf-full": SingleNetwork("positions", "all", "thin_plate"),
    ORACLE: SingleNetwork("latent"),
    "auto": Auto(),
    "ridge": Ridge(),
    **{name: Peer(name) for name in PEERS},
}
TABLE_MODELS = tuple(name for name, kind in MODELS.items() if kind.fits_tables)
SAVED_MODELS = tuple(name for name in TABLE_MODELS if MODELS[name].can_be_saved)


def model_kind(name: str) -> ModelKind:
    return MODELS.get(name) or Peer(name)


def any_projects(names: Collection[str]) -> bool:
    return any(model_kind(name).projects for name in names)


def check_size(names: list[str], rows: int) -> None:
    for name in names:
        model_kind(name).check_size(rows)


def check_used(names: list[str], settings: ModelSettings) -> None:
    """Refuse a setting that none of the models would heed. A fit always has an effort."""
    heeded = {"effort"}.union(*(model_kind(name).heeded for name in names))
    for name, field in ModelSettings.model_fields.items():
        if name not in heeded and getattr(settings, name) != field.default:
            option = name.replace("_", "-")
            raise InputError(
                f"--{option} has no effect on {', '.join(names)}. Leave it out, or choose another model."
            )


def in_order(names: list[str], known: Collection[str], noun: str, plugins: bool = False) -> list[str]:
    """Checked names in their usual order, so that the order they were given in changes no result."""
    for name in names:
        if name not in known and not (plugins and is_plugin(name)):
            raise InputError(f'There is no {noun} "{name}". {suggestion(name, known)}')
    return [name for name in known if name in names] + sorted(set(names) - set(known))
