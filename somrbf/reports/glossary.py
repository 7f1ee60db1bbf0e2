"""What the models and the protocols are, for a reader who did not choose them."""

from collections.abc import Iterable

from somrbf.reports.document import Table

MODELS = {
    "zero": "always predicts 0",
    "mean": "always predicts the mean of the training rows, or each class's share of them",
    "rbf": "an RBF network on the inputs, with random rows as its centres",
    "som-rbf": "an RBF network on each row's position on the map, with random rows as its centres",
    "svm-rbf": "an RBF network on the map, with pruned support vectors as its centres",
    "bsom-rbf": "an RBF network on the map, with the nodes of a Bayesian SOM as its centres",
    "rbf-full": "an RBF network on the inputs, with every row as a centre",
    "som-rbf-full": "an RBF network on the map, with every row as a centre",
    "oracle-rbf": "an RBF network on each row's true position on the surface, as a perfect map would give it",
    "auto": "a blend of RBF networks on the inputs, under distances that it learns",
    "ridge": "a plane with tuned smoothing, or for classes a logistic regression",
    "extra-trees": "scikit-learn's extremely randomised trees",
    "boosting": "scikit-learn's gradient-boosted trees",
}
PROTOCOLS = {
    "paper": "no constant term, and fixed widths",
    "tuned": "a constant term, with width and smoothing chosen on the training rows",
}


def models_table(models: Iterable[str]) -> Table:
    rows = [[model, MODELS.get(model, "a scikit-learn estimator that was named")] for model in models]
    caption = (
        "The models. An RBF network adds up radial basis functions around its centres. A map places similar "
        "rows near each other, in few dimensions."
    )
    return Table(caption, ["model", "what it is"], rows)
