"""Fit times on a noisy table of 8 columns, beside a Gaussian process and, if it is installed, xRFM."""

from importlib.util import find_spec

import numpy as np
from auto_problems import auto, gaussian_process, heading, in_box, show, warm_up
from auto_problems import friedman as target
from sklearn.preprocessing import StandardScaler


class XRFM:
    """xRFM at its defaults, on standardised data. It needs validation rows, and gets a fifth."""

    def fit(self, X, y):
        from xrfm import xRFM

        self.inputs, self.mean, self.unit, cut = StandardScaler().fit(X), y.mean(), y.std(), len(X) * 4 // 5
        X, y = self.inputs.transform(X).astype("f4"), ((y - self.mean) / self.unit).astype("f4")[:, None]
        self.model = xRFM(verbose=False)
        self.model.fit(X[:cut], y[:cut], X[cut:], y[cut:])

    def predict(self, X):
        return self.mean + self.unit * np.ravel(self.model.predict(self.inputs.transform(X).astype("f4")))


def table(rows, seed):
    problem = in_box(target, rows, seed, noise=1.0)
    return problem._replace(X=problem.X[:, :8], X_test=problem.X_test[:, :8])


def main():
    warm_up()
    peers = {1000: {"Gaussian process": gaussian_process(8)}, 5000: {}}
    if find_spec("xrfm"):
        peers[5000]["xRFM"] = XRFM()
        table(200, seed=0).fit(XRFM())
    results = []
    for rows, others in peers.items():
        for name, model in (
            {f"auto, effort {effort}": auto(effort) for effort in (1, 2, 3)} | others
        ).items():
            results.append(
                (f"{rows:,}", name, *np.median([table(rows, seed).fit(model) for seed in range(3)], 0))
            )
    heading("rows", "model", "MSE", "CPU s", "wall s")
    for result in results:
        show(*result)


if __name__ == "__main__":
    main()
