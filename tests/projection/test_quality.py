import pandas as pd
import pytest
from sklearn.manifold import trustworthiness

from somrbf import SOM
from somrbf.projection.embeddings import PCA
from somrbf.projection.quality import map_quality


def test_trustworthiness_agrees_with_scikit_learn(roll):
    rows = roll[0][:400]
    pca = PCA(2).fit(rows)
    expected = trustworthiness(rows, pca.transform(rows), n_neighbors=10)
    assert map_quality(rows, pca).trustworthiness == pytest.approx(expected)


def test_an_isometry_is_perfect(sheet):
    frame = pd.DataFrame(sheet[0], columns=list("abcde"))
    quality = map_quality(frame, PCA(2).fit(frame))
    assert (quality.injectivity, quality.distance_preservation, quality.trustworthiness) == pytest.approx(
        (1, 1, 1)
    )
    assert quality.quantisation_error is quality.topographic_error is None


def test_the_lattice_measures_of_a_folded_map():
    som = SOM((4,), init=[[0], [10], [20], [1]], epochs=0).fit([[0.0]])
    quality = map_quality([[0.25], [0.25], [12], [13], [19]], som)
    assert quality.injectivity == 3 / 4
    assert quality.quantisation_error == (0.25 + 2 + 3 + 1) / 4
    assert quality.topographic_error == 1 / 4


def test_more_nodes_improve_the_map(sheet):
    few, many = (map_quality(sheet[0], SOM(n_nodes=n, random_state=0).fit(sheet[0])) for n in (200, 6000))
    assert many.injectivity > 2 * few.injectivity
    assert many.distance_preservation > few.distance_preservation
