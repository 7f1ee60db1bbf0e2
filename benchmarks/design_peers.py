"""The peers' recipes. Each takes the runs so far, and gives the next."""

import numpy as np


def _botorch_model(X, Y, bounds):
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.models.transforms import Normalize
    from gpytorch.mlls import ExactMarginalLogLikelihood

    model = SingleTaskGP(
        torch.tensor(X), torch.tensor(Y), input_transform=Normalize(X.shape[1], bounds=bounds)
    )
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


def botorch(X, y, problem, seed):
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
    from botorch.optim import optimize_acqf

    torch.manual_seed(1000 * seed + len(X))
    bounds = torch.tensor(problem.bounds.T)
    model = _botorch_model(X, -y.reshape(len(y), -1), bounds)
    if problem.reference:
        reference = [-each for each in problem.reference]
        gain = qLogNoisyExpectedHypervolumeImprovement(model, reference, torch.tensor(X), prune_baseline=True)
    else:
        gain = LogExpectedImprovement(model, best_f=-y.min())
    return optimize_acqf(gain, bounds, q=1, num_restarts=10, raw_samples=512)[0][0].numpy()


def optuna(X, y, problem, seed):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    ranges = {
        f"x{at:02}": optuna.distributions.FloatDistribution(*each) for at, each in enumerate(problem.bounds)
    }
    sampler = optuna.samplers.GPSampler(
        seed=1000 * seed + len(X), n_startup_trials=1, deterministic_objective=not problem.noise
    )
    study = optuna.create_study(sampler=sampler)
    for row, value in zip(X.clip(*problem.bounds.T), y, strict=True):
        values = dict(zip(ranges, row.tolist(), strict=True))
        study.add_trial(optuna.trial.create_trial(params=values, distributions=ranges, value=value))
    chosen = study.ask(ranges).params
    return np.array([chosen[name] for name in ranges])


def smt(X, y, problem, seed):
    from smt.applications import EGO
    from smt.design_space import DesignSpace
    from smt.surrogate_models import KRG

    model = KRG(design_space=DesignSpace(problem.bounds), eval_noise=bool(problem.noise), print_global=False)
    search = EGO(
        n_iter=1, criterion="EI", xdoe=X, ydoe=y[:, None], surrogate=model, seed=1000 * seed + len(X)
    )
    # Only the place of its one new run is wanted.
    return search.optimize(fun=lambda rows: np.zeros((len(rows), 1)))[3][-1]
