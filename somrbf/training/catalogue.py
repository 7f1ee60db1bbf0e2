"""Model names, and the stages that each stands for."""

from dataclasses import dataclass
from typing import Any, Literal

from somrbf.core.errors import InputError, suggestion
from somrbf.core.plugins import is_plugin
from somrbf.network.basis import Basis
from somrbf.network.interpolation import require_kernel_memory
from somrbf.network.regressor import RBFRegressor
from somrbf.projection.base import Projection
from somrbf.projection.embeddings import make_projection
from somrbf.settings import MapSettings, ModelSettings
from somrbf.training.baselines import PEERS

PROTOCOLS = ("paper", "tuned")
BASELINES = ("zero", "mean")
AUTO, ORACLE = "auto", "oracle-rbf"


@dataclass(frozen=True)
class Staged:
    """A network on some view of the rows. Without `centres`, the setting of that name decides."""

    space: Literal["inputs", "positions", "latent"]
    centres: str | None = None
    kernel: str = "gaussian"


NETWORKS = {
    "rbf": Staged("inputs"),
    "som-rbf": Staged("positions"),
    "svm-rbf": Staged("positions", "svm"),
    "bsom-rbf": Staged("positions", "bsom"),
    "rbf-full": Staged("inputs", "all"),
    "som-rbf-full": Staged("positions", "all", "thin_plate"),
    ORACLE: Staged("latent"),
}
MODELS = (*BASELINES, *NETWORKS, AUTO, *PEERS)
TABLE_MODELS = tuple(name for name in MODELS if name != ORACLE)
SAVED_MODELS = tuple(name for name in TABLE_MODELS if name not in ("zero", *PEERS))


def projects(name: str) -> bool:
    return name in NETWORKS and NETWORKS[name].space == "positions"


def check_size(names: list[str], rows: int) -> None:
    """Refuse, before any work, a network that will not fit in memory."""
    if any(NETWORKS[name].centres == "all" for name in names if name in NETWORKS):
        require_kernel_memory(rows, f"Use the {AUTO} model, whose memory grows only with the rows.")


def check_used(names: list[str], settings: ModelSettings) -> None:
    """Refuse a setting that none of the models would heed."""
    networks = [NETWORKS[name] for name in names if name in NETWORKS]
    heeded = dict.fromkeys(ModelSettings.model_fields, bool(networks))
    heeded |= dict.fromkeys([*MapSettings.model_fields, "fade"], any(map(projects, names)))
    heeded |= dict.fromkeys(["n_centres", "tolerance"], any(each.centres != "all" for each in networks))
    heeded |= {
        "centres": any(not each.centres for each in networks),
        "standardize": bool(networks) or any(map(is_plugin, names)),
        "effort": True,
    }
    for name, field in ModelSettings.model_fields.items():
        if not heeded[name] and getattr(settings, name) != field.default:
            option = name.replace("_", "-")
            raise InputError(
                f"--{option} has no effect on {', '.join(names)}. Leave it out, or choose another model."
            )


def in_order(names: list[str], known: tuple[str, ...], noun: str, plugins: bool = False) -> list[str]:
    """Checked names in their usual order, so that the order they were given in changes no result."""
    for name in names:
        if name not in known and not (plugins and is_plugin(name)):
            raise InputError(f'There is no {noun} "{name}". {suggestion(name, known)}')
    return [name for name in known if name in names] + sorted(set(names) - set(known))


def standardizes(settings: MapSettings) -> bool:
    return settings.standardize is not False


def auto_of(settings: ModelSettings, seed: int) -> Any:
    from somrbf.auto.regressor import AutoRBFRegressor

    return AutoRBFRegressor(effort=settings.effort or 1, random_state=seed)


def projection_of(settings: MapSettings, seed: int) -> Projection:
    dimensions = None if settings.dimensions == "auto" else settings.dimensions
    projection = make_projection(settings.projection, dimensions, seed)
    if settings.projection != "som":
        return projection
    shared = "epochs learning_rate radius radius_decay neighbourhood algorithm init interpolate max_rows"
    chosen = {name: getattr(settings, name) for name in shared.split()} | {"n_nodes": settings.nodes}
    return projection.set_params(**{name: value for name, value in chosen.items() if value is not None})


def network_of(name: str, protocol: str, settings: ModelSettings, seed: int) -> RBFRegressor:
    """Under `paper` a network has fixed widths, no smoothing, and no polynomial that it can do without."""
    model = NETWORKS[name]
    fixed: dict[str, Any] = {
        "width": "heuristic",
        "smoothing": 0.0,
        "degree": Basis.of(settings.kernel or model.kernel, settings.order).needed_degree,
    }
    shared = "kernel order degree n_centres tolerance width smoothing output solver steps"
    chosen: dict[str, Any] = {each: getattr(settings, each) for each in shared.split()}
    network = RBFRegressor(
        model.kernel,
        centres=model.centres or settings.centres,
        standardize=model.space == "inputs" and standardizes(settings),
        learning_rate=settings.descent_rate,
        random_state=seed,
        **(fixed if protocol == "paper" else {}),
    )
    if protocol == "paper" and model.centres == "all":
        # The paper has no such network, and at its width exact interpolation cannot be computed.
        network.set_params(smoothing="auto")
    return network.set_params(**{each: value for each, value in chosen.items() if value is not None})
