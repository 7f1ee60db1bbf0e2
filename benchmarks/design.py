"""Choosing the next run, beside BoTorch, Optuna and SMT: the same first runs, and equal budgets.

python benchmarks/design.py [--methods NAME ...] [--problems NAME ...] [--seeds N] [--out FOLDER]

Each finished search is kept in the folder, and is not run again.
"""

import argparse
import json
import time
import warnings
from itertools import product
from pathlib import Path

import design_peers
import numpy as np
from design_problems import (
    BEAM_BOUNDS,
    BEAM_LEAST,
    BEAM_LIMITS,
    PROBLEMS,
    SET_ASIDE,
    TUNED_ON,
    TWO_OBJECTIVES,
    welded_beam,
)
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from somrbf import suggest
from somrbf.design.domain import Domain
from somrbf.design.first_runs import fill_space
from somrbf.design.goal import Goal
from somrbf.design.next_runs import propose
from somrbf.design.pareto import hypervolume
from somrbf.design.runs import Runs
from somrbf.design.space import Space, Variable

# Regrets below this are rounding, and count as ties.
LEAST_REGRET, BEAM_BUDGET = 1e-9, 80


def ours(X, y, problem, seed):
    if not problem.reference:
        return suggest(X, y, problem.bounds, random_state=seed)[0]
    space = Space.of_bounds(problem.bounds)
    # BoTorch is given the reference point too.
    limits = [f"{name} <= {most}" for name, most in zip("ab", problem.reference, strict=True)]
    goal = Goal.parse({"minimize": ["a", "b"], "constraint": limits}, space.names, None)
    return propose(
        Domain(space), goal, Runs(X, {"a": y[:, 0], "b": y[:, 1]}, np.zeros(len(X), bool)), 1, seed
    )[0]


METHODS = {
    "somrbf": ours,
    "botorch": design_peers.botorch,
    "optuna": design_peers.optuna,
    "smt": design_peers.smt,
}


def search(method, problem, seed):
    """The true values of all runs, and the seconds that each suggestion took."""
    X, seconds = problem.first_runs(seed), []
    noise = problem.noise * np.random.default_rng(seed).normal(size=problem.budget)
    values = [problem.function(row) for row in X]
    while len(X) < problem.budget:
        seen = np.array(values) + (noise[: len(X)] if problem.noise else 0)
        started = time.process_time()
        row = method(X, seen, problem, seed)
        seconds.append(time.process_time() - started)
        X, values = np.vstack([X, row]), [*values, problem.function(row)]
    return {"values": np.array(values).tolist(), "seconds": float(np.median(seconds))}


def beam_search(seed):
    """The cost of the best truly feasible beam, over the known optimum."""
    space = Space(tuple(Variable(name, *ends) for name, ends in BEAM_BOUNDS.items()))
    goal = Goal.parse({"minimize": ["cost"], "constraint": BEAM_LIMITS}, space.names, None)
    domain = Domain(space, goal.on_inputs)
    X = fill_space(domain, 10, np.random.default_rng(seed))
    while len(runs := Runs(X, welded_beam(*X.T), np.zeros(len(X), bool))) < BEAM_BUDGET:
        X = np.vstack([X, propose(domain, goal, runs, 1, seed)])
    feasible = goal.is_met(runs.outputs) & (X[:, 0] <= X[:, 3])
    return runs.outputs["cost"][feasible].min(initial=np.inf) / BEAM_LEAST


def seconds_at(rows, seed):
    """One suggestion on Hartmann's six inputs, after a first call. Both kinds of step count."""
    problem, seconds = PROBLEMS["hartmann6"], {}
    X = np.random.default_rng(seed).random((rows + seed % 2, 6))
    y = np.array([problem.function(row) for row in X])
    for name in ("somrbf", "botorch"):
        METHODS[name](X[:20], y[:20], problem, seed)
        started = time.process_time()
        METHODS[name](X, y, problem, seed)
        seconds[name] = time.process_time() - started
    return seconds


def kept(file, compute, *arguments):
    if not file.exists():
        with threadpool_limits(1):
            file.write_text(json.dumps(compute(*arguments)))


def results(folder, pattern):
    """By seed."""
    return {
        int(file.suffixes[-2][1:]): json.loads(file.read_text()) for file in folder.glob(f"{pattern}.*.json")
    }


def regret_table(folder, problems):
    """A peer is compared on the seeds that it has."""
    print("\n| function | somrbf | BoTorch | Optuna | SMT |", "|---" * 5 + "|", sep="\n")
    gains = []
    for name, problem in problems.items():
        found = {method: results(folder, f"{name}.{method}") for method in METHODS}

        def regret(method, seeds, found=found, least=problem.least):
            return max(
                np.median([min(found[method][seed]["values"]) - least for seed in seeds]), LEAST_REGRET
            )

        shared = {method: own.keys() & found["somrbf"].keys() for method, own in found.items()}
        cells = [
            f"{regret(method, seeds):.2g} ({len(seeds)})" if seeds else "" for method, seeds in shared.items()
        ]
        print(f"| {name} | {' | '.join(cells)} |")
        ratios = {
            peer: regret(peer, seeds) / regret("somrbf", seeds)
            for peer, seeds in list(shared.items())[1:]
            if seeds
        }
        if "botorch" in ratios:
            gains.append(np.clip([ratios["botorch"], min(ratios.values())], 1 / 16, 16))
    return gains


def summarise(folder):
    tuned, aside = regret_table(folder, TUNED_ON), regret_table(folder, SET_ASIDE)
    for title, gains in (("tuned on", tuned), ("set aside", aside), ("all", tuned + aside)):
        if gains:
            print("Gain over BoTorch, and over the best peer,", f"{title}: {gmean(gains).round(1)}")
    for name, problem in TWO_OBJECTIVES.items():
        both = {method: results(folder, f"{name}.{method}") for method in ("somrbf", "botorch")}
        for method, own in both.items():
            if found := [own[seed] for seed in both["somrbf"].keys() & both["botorch"].keys()]:
                volumes = [
                    hypervolume(np.array(each["values"]), np.array(problem.reference)) for each in found
                ]
                print(f"{name}, {method}: median hypervolume {np.median(volumes):.4g} ({len(found)} seeds)")
    print("Welded beam, cost over the optimum:", np.sort([*results(folder, "beam").values()]).round(4))
    for rows in (50, 500):
        if found := results(folder, f"seconds{rows}").values():
            print(
                f"Seconds at {rows} runs:",
                *(f"{name} {np.mean([each[name] for each in found]):.3f}" for name in ("somrbf", "botorch")),
            )


def main():
    parser, others = argparse.ArgumentParser(description=__doc__), ["beam", "seconds50", "seconds500"]
    parser.add_argument("--methods", nargs="*", default=list(METHODS), choices=METHODS)
    parser.add_argument("--problems", nargs="*", default=[*PROBLEMS, *others], choices=[*PROBLEMS, *others])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--out", type=Path, default="build/benchmarks/design")
    arguments = parser.parse_args()
    (folder := arguments.out).mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for seed, name in product(range(arguments.seeds), arguments.problems):
        if name == "beam":
            kept(folder / f"beam.{seed}.json", beam_search, seed)
        elif name in others:
            kept(folder / f"{name}.{seed}.json", seconds_at, int(name.removeprefix("seconds")), seed)
        else:
            for method in arguments.methods:
                if method in ("somrbf", "botorch") or not PROBLEMS[name].reference:
                    kept(
                        folder / f"{name}.{method}.{seed}.json", search, METHODS[method], PROBLEMS[name], seed
                    )
    summarise(folder)


if __name__ == "__main__":
    main()
