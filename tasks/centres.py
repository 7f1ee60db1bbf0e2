"""Centre selection."""

from somrbf.core.training_set import Merged, merge_rows
from somrbf.evaluation.sample import Labels, Split
from somrbf.network.blueprint import Centres
from somrbf.network.estimator import CentrePlan
from somrbf.tasks.caching import stage


def training_set(rows: Split, labels: Labels, standardize: bool) -> Merged:
    known = labels.labelled
    groups = None if labels.groups is None else labels.groups[known]
    return merge_rows(rows.train[known], labels.train[known], standardize, groups=groups)


@stage("centres")
def select_centres(rows: Split, labels: Labels, plan: CentrePlan) -> list[Centres]:
    """Place the neurons, for all of a sample's targets."""
    return plan.select(*training_set(rows, labels, plan.standardize)[:2])
