"""Exported files: their size and speed beside Python's, and what compaction adds to the error."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from auto_problems import heading, real_table, show

from somrbf import export_onnx, load
from somrbf.export.compaction import compact
from somrbf.flows.fit import fit

TABLES, MANY_ROWS, CENTRES = ("auto_mpg", "concrete", "kin8nm"), 100_000, 300


def seconds(work, repeats=1):
    """CPU seconds, the least of the repeats."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def measure(name, model, new, y, file):
    export_onnx(model, file)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, times = onnxruntime.InferenceSession(file, options), []
    for count, repeats, unit in ((1, 20, 1000), (MANY_ROWS, 1, 1)):
        rows = {column: np.resize(values, count) for column, values in new.items()}
        times += [
            unit * seconds(work, repeats)
            for work in (lambda r=rows: session.run(None, r), lambda r=rows: model.columns(r))
        ]
    rmse = np.sqrt(np.mean((model.predict(new) - y) ** 2))
    show(name, model.name, f"{rmse:.4g}", Path(file).stat().st_size / 1e6, *times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds clean/*.parquet")
    folder = parser.parse_args().folder
    heading(
        "table", "model", "test RMSE", "MB", "1 row, ms: ONNX", "Python", "100,000 rows, s: ONNX", "Python"
    )
    for name in TABLES:
        problem = real_table(folder, name)
        known, new = (pd.DataFrame(X).add_prefix("x") for X in (problem.X, problem.X_test))
        with tempfile.TemporaryDirectory() as scratch:
            known.assign(y=problem.y).to_parquet(table := f"{scratch}/rows.parquet")
            model = load(fit(table=table, target="y", folds=2, cache=scratch, out=f"{scratch}/fit").folder)
            for each in (model, compact(model, CENTRES).model):
                measure(f"{name}, {len(known):,} rows", each, new, problem.y_test, f"{scratch}/model.onnx")


if __name__ == "__main__":
    main()
