"""One large table: error beside tuned trees, time, memory and the speed of prediction."""

import argparse
import resource
import time

from auto_problems import auto, friedman, heading, in_box, on_manifold, real_table, show, tuned_trees, warm_up

PROBLEMS = {
    "manifold": lambda rows: on_manifold("curved", "ripple", rows, 0, 4, 10, noise=0.1, tested=100_000),
    "roll": lambda rows: on_manifold("double_swiss_roll", "exp_sinusoid", rows, 0, noise=0.1, tested=100_000),
    "friedman": lambda rows: in_box(friedman, rows, 0, noise=1.0),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "problem", help=f"{', '.join(PROBLEMS)}, or the folder that holds clean/protein.parquet"
    )
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--effort", type=int, default=2)
    parser.add_argument("--trees", action="store_true", help="fit the tuned trees instead")
    options = parser.parse_args()
    generate = PROBLEMS.get(options.problem, lambda rows: real_table(options.problem, "protein", most=rows))
    problem = generate(options.rows)
    models = tuned_trees(len(problem.X)) if options.trees else {"auto": auto(options.effort)}
    warm_up()
    heading("model", "MSE", "CPU s", "wall s", "peak GB so far", "rows predicted a CPU second")
    for name, model in models.items():
        result, start = problem.fit(model), time.process_time()
        model.predict(problem.X_test)
        rate = len(problem.X_test) / (time.process_time() - start)
        show(name, *result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, f"{rate:,.0f}")


if __name__ == "__main__":
    main()
