"""Generated samples."""

from somrbf.evaluation.sample import Sample
from somrbf.synthetic.sampling import Sampling, draw
from somrbf.tasks.caching import stage


@stage("sampling")
def draw_sample(sampling: Sampling, seed: int) -> Sample:
    """Draw training and test rows from a manifold."""
    return draw(sampling, seed)
