"""The contest between a job's current model and a challenger."""

from somrbf.core.arrays import Integers
from somrbf.evaluation.sample import HeldOut, Labels
from somrbf.jobs.challenge import Challenge, Judgement, arrange, judge, predict_in_table_units
from somrbf.model.table_model import TableModel
from somrbf.tasks.caching import stage
from somrbf.training.dataset import Dataset


@stage("challenge")
def arrange_challenge(dataset: Dataset, current: TableModel, spent: Integers, fewest: int) -> Challenge:
    """Find the fresh rows, measure their drift, and hold out the later ones."""
    return arrange(dataset, current, spent, fewest)


@stage("significance")
def judge_challenge(dataset: Dataset, current: TableModel, labels: Labels, challenger: HeldOut) -> Judgement:
    """Test the challenger against the current model."""
    return judge(labels, predict_in_table_units(current, dataset, labels.test_rows), challenger.predictions)
