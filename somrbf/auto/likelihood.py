"""The marginal likelihood of blocks of rows, with its gradient and its average information.

With C the inverse covariance, α = C y, and D the covariance's derivative by a parameter, the gradient is
(αᵀ D α − tr C D) / 2. The average information (Gilmour, Thompson and Cullis, 1995) is (D α)ᵀ C (D′ α) / 2.
It stands in for the Hessian, and needs only the vectors D α, here called responses.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from somrbf.arrays import Floats
from somrbf.auto import cholesky, pairs
from somrbf.auto.coordinates import Coordinates
from somrbf.auto.similarity import CONSTANT, NOISE, NOISE_FLOOR, SIBLINGS, Observations, Similarity
from somrbf.kernels.lanes import WIDTH, aligned, to_blocks


@dataclass(frozen=True)
class Likelihood:
    """At the best overall variance, which needs no search. Derivatives are in the order of the names asked."""

    value: float
    gradient: Floats
    information: Floats
    errors: Floats  # Each row's leave-one-out error within its block.


def likelihood(
    similarity: Similarity,
    coordinates: Coordinates | None,
    blocks: list[tuple[Observations, Floats]],
    names: Collection[str],
) -> Likelihood:
    """Each block comes with its `Coordinates.pieces`. Without `coordinates`, its rows are taken as they are."""
    misfit, log_determinant, errors = 1e-300, 0.0, []
    fits = traces = information = np.zeros(())
    for seen, pieces in blocks:
        if coordinates is not None:
            seen = replace(seen, rows=coordinates.warp(seen.rows.copy(), pieces))
            pieces = pieces * coordinates.slopes
        factor = similarity.factor(seen)
        log_determinant += 2 * np.log(factor.diagonal()).sum()
        weights = lapack.dpotrs(factor, seen.targets, lower=True)[0]
        whitening = cholesky.invert(factor)
        inverse = whitening.T @ whitening
        derivatives = _derivatives(similarity, seen, pieces, weights, inverse, names)
        responses = np.vstack([derivatives[name][0].T for name in names]).T
        fits = fits + weights @ responses
        whitened = cholesky.multiply(whitening, np.asfortranarray(responses))
        information = information + whitened.T @ whitened
        traces = traces + np.concatenate([derivatives[name][1] for name in names])
        misfit += weights @ seen.targets
        errors.append(weights / inverse.diagonal())
    count = sum(map(len, errors))
    variance = misfit / count
    return Likelihood(
        -(count * np.log(variance) + log_determinant) / 2,
        (fits / variance - traces) / 2,
        (information - np.outer(fits / misfit, fits)) / (2 * variance),
        np.concatenate(errors),
    )


def _derivatives(
    similarity: Similarity,
    seen: Observations,
    pieces: Floats,
    weights: Floats,
    inverse: Floats,
    names: Collection[str],
) -> dict[str, tuple[Floats, Floats]]:
    """For each field, the responses as (rows, parameters), and the traces tr C D."""
    rows, points, stepped = len(seen), similarity.points(seen.rows), len(similarity.rates)
    slopes, rough, radial, factors, bent = _contractions(similarity, points, weights, inverse, pieces)
    variances, diagonal = similarity.variances, inverse.diagonal()

    # Per row and part of the covariance, Σⱼ Dᵢⱼ αⱼ and Σⱼ Dᵢⱼ Cᵢⱼ.
    parts, own = np.zeros((rows, len(variances), 2)), np.column_stack([weights, diagonal])
    parts[:, :CONSTANT] = radial[:, :CONSTANT]
    parts[:, CONSTANT, 0], parts[:, CONSTANT, 1] = weights.sum(), inverse.sum(axis=0)
    if seen.groups is not None:
        siblings = seen.groups[:, None] == seen.groups
        parts[:, SIBLINGS, 0], parts[:, SIBLINGS, 1] = siblings @ weights, (siblings * inverse).sum(axis=0)
    parts[:, CONSTANT:NOISE] *= variances[CONSTANT:NOISE, None]
    parts[:, :NOISE] += NOISE_FLOOR * variances[:NOISE, None] * own[:, None]
    parts[:, NOISE] = own * (similarity.noise(seen.rows) / seen.counts)[:, None]
    by_row = {
        "amplitudes": parts,
        "sharpness": radial[:, CONSTANT:],
        "shares": factors[:, :, 0],
        "rates": factors[:, :, 1],
    }
    found = {name: (sums[:, :, 0], sums[:, :, 1].sum(axis=0)) for name, sums in by_row.items()}

    def roughened(changes: Floats) -> tuple[Floats, Floats]:
        """For changes of each row's ln g."""
        own = radial[:, 0] + 2 * parts[:, NOISE]
        return changes * own[:, :1] + rough @ (changes * weights[:, None]), (own + radial[:, 0])[
            :, 1
        ] @ changes

    found["scatter"] = roughened(similarity.scatter_terms(seen.rows) / 2)

    # The metric and the warps change r² / 2 by a product of differences, (fᵢ − fⱼ)(gᵢ − gⱼ).
    pulls, springs = slopes * weights, slopes * inverse
    pull, spring = pulls.sum(axis=1)[:, None], springs.sum(axis=1)[:, None]

    def prepared(g: Floats) -> tuple[Floats, Floats, Floats]:
        return g, pulls @ g, 2 * (spring * g - springs @ g)

    def along(
        f: Floats, pulled: Floats, g: Floats, g_pulled: Floats, tension: Floats
    ) -> tuple[Floats, Floats]:
        return f * (g * pull - g_pulled) - g * pulled + pulls @ (f * g), np.einsum("rp,rp->p", f, tension)

    centred = seen.rows - seen.rows.mean(axis=0)
    pulled, places = pulls @ centred, prepared(centred @ similarity.metric)
    duals = [array @ similarity.metric.T for array in places]
    found["scales"] = along(centred, pulled, *duals)
    if "mixing" in names:
        first, second = similarity.mixed_pairs
        scaled, pulled = centred * np.exp(similarity.scales), pulled * np.exp(similarity.scales)
        one, other = (
            along(scaled[:, a], pulled[:, a], *(array[:, b] for array in places))
            for a, b in ((first, second), (second, first))
        )
        found["mixing"] = one[0] + other[0], one[1] + other[1]
    if "bends" in names:
        flat, (_, warped, each) = pieces.reshape(rows, -1), pieces.shape
        responses, traces = along(flat, pulls @ flat, *(array[:, :warped].repeat(each, 1) for array in duals))
        rates, moved, turns = (
            np.exp(similarity.rates)[:, None],
            pieces[:, :stepped],
            factors[:, :, 2, :, None],
        )
        responses[:, : stepped * each] += (rates * (moved * turns[:, :, 0] - bent)).reshape(rows, -1)
        traces[: stepped * each] += 2 * (rates * (moved * turns[:, :, 1]).sum(axis=0)).ravel()
        growth = similarity.roughness_slopes(seen.rows)[:, :, None]
        more = roughened((growth * pieces[:, : growth.shape[1]]).reshape(rows, -1))
        responses[:, : len(more[1])] += more[0]
        traces[: len(more[1])] += more[1]
        found["bends"] = responses, traces
    return found


def _contractions(
    similarity: Similarity, points: Floats, weights: Floats, inverse: Floats, pieces: Floats
) -> tuple[Floats, ...]:
    """What `pairs.contract_derivatives` finds, with rows on the first axis."""
    rows, centres, stepped = len(points), to_blocks(points), len(similarity.rates)
    padded, slopes, rough = np.empty((3, rows, len(centres) * WIDTH))
    padded[:, :rows], padded[:, rows:] = inverse, 0
    shapes = (2 * pairs.PROFILES + 1, 2), (stepped, 3, 2), (stepped, pieces.shape[2])
    sums = [aligned((len(centres), *shape, WIDTH), np.float64) for shape in shapes]
    pairs.contract_derivatives(
        points, centres, similarity.form, weights, padded, pieces, slopes, rough, *sums
    )
    by_row = (np.moveaxis(each, -1, 1).reshape(padded.shape[1], *each.shape[1:-1])[:rows] for each in sums)
    return slopes[:, :rows], rough[:, :rows], *by_row
