"""The usual coverage of an interval."""

from statistics import NormalDist

COVERAGE = 0.9
NORMAL_QUANTILE = NormalDist().inv_cdf((1 + COVERAGE) / 2)
