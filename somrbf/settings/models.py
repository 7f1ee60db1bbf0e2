"""The settings of maps and networks."""

from typing import Literal

from somrbf.settings.base import Auto, Count, NotNegative, Positive, Settings, Share, setting


class MapSettings(Settings):
    heading = "map"

    projection: Literal["som", "pca", "mds", "isomap", "lle"] = setting("som", "What projects the rows.")
    dimensions: Count | Auto | None = setting(
        None, "Dimensions to project to; by default auto, the intrinsic dimension, and 2 for map."
    )
    nodes: Count | None = setting(
        None, "The SOM's nodes; by default ten to a row, up to 10,000, and for map 30 √rows at most."
    )
    epochs: Count | None = setting(
        None, "The SOM's passes over the rows; by default 12 to 60, fewer for a larger table."
    )
    learning_rate: Share = setting(0.1, "γ of the SOM's online rule.")
    radius: Positive | None = setting(
        None, "The first neighbourhood radius in lattice steps; by default a tenth of the diagonal."
    )
    radius_decay: Share | None = setting(
        None, "The factor on the radius after each epoch; by default to suit the epochs."
    )
    neighbourhood: Literal["bubble", "gaussian"] = setting(
        "bubble", "How strongly a winner's neighbours follow it."
    )
    algorithm: Literal["online", "batch"] = setting("online", "The SOM's training rule.")
    init: Literal["random", "pca", "mds", "isomap", "lle"] | None = setting(
        None, "The SOM's start: random rows, or an embedding; by default isomap, and pca for map."
    )
    interpolate: bool | None = setting(
        None, "Give rows a continuous position between the nodes, as by default, or the winner's."
    )
    float32: bool = setting(False, "Train the SOM in single precision.")
    max_rows: Count | None = setting(None, "Train the SOM on a uniform subsample of this many rows.")
    standardize: bool | None = setting(None, "Give each input column unit variance; the default for tables.")

    @property
    def standardizes(self) -> bool:
        return self.standardize is not False


class ModelSettings(MapSettings):
    heading = "networks"

    fade: Positive | None = setting(
        None, "The input noise σ. Projected models then fade to zero beyond 2σ from the manifold."
    )
    kernel: Literal[
        "gaussian", "multiquadric", "inverse_multiquadric", "thin_plate", "linear", "cubic", "quintic",
        "l1_exponential", "exponential", "matern32", "matern52",
    ] | None = setting(
        None, "The basis function; by default gaussian, and thin_plate for som-rbf-full."
    )  # fmt: skip
    order: int | None = setting(None, "The order of a spline kernel.", ge=0)
    degree: int | None = setting(
        None, "The polynomial's degree, −1 for none; by default the protocol's.", ge=-1
    )
    centres: Literal["random", "kmeans", "svm", "bsom"] = setting(
        "random", "How rbf, som-rbf and oracle-rbf choose centres."
    )
    n_centres: Count | Auto = setting(20, "Neurons in a network; auto finds the smallest sufficient count.")
    tolerance: Positive | None = setting(
        None, "The held-out mean squared error that is sufficient, for an auto count."
    )
    width: Positive | Literal["auto", "heuristic"] | None = setting(
        None, "The neurons' width; by default the protocol's."
    )
    smoothing: NotNegative | Auto | None = setting(None, "The penalty λ; by default the protocol's.")
    output: Literal["sum", "average"] = setting(
        "sum", "The plain sum of the neurons, or the weight-averaging form."
    )
    solver: Literal["direct", "gradient"] = setting(
        "direct", "Solve for the weights, or descend to them and plot the errors."
    )
    steps: Count = setting(1000, "Steps of gradient descent.")
    descent_rate: Positive | None = setting(
        None, "η of gradient descent; by default half the largest that converges."
    )
    effort: int | None = setting(
        None, "How hard the auto model works; by default 1 in a comparison and 2 in a fit.", ge=1, le=3
    )
