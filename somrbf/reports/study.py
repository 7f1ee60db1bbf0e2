"""The report of a study."""

from typing import Any

from somrbf.core.arrays import Floats
from somrbf.core.plugins import short_name
from somrbf.evaluation.sample import Labels
from somrbf.reports.beside_paper import beside_paper
from somrbf.reports.document import Report, Section, number
from somrbf.reports.errors import Contest, error_figure, error_ratio, error_table, pairs_table
from somrbf.reports.maps import values_over_map
from somrbf.training.catalogue import ORACLE

# Each projected network, and its twin on the raw inputs.
TWINS = {"som-rbf": "rbf", "som-rbf-full": "rbf-full"}
_PROTOCOL_NOTES = {
    "paper": "no constant term, and fixed widths",
    "tuned": "a constant term, with width and smoothing chosen on the training rows",
}


def study_report(
    settings: dict[str, Any],
    contests: list[Contest],
    positions: Floats | None,
    labels: Labels,
    more: list[Section],
) -> Report:
    by_protocol = {
        name: [c for c in contests if c.protocol == name]
        for name in dict.fromkeys(c.protocol for c in contests)
    }
    verdict = [line for own in by_protocol.values() for line in _findings(own)]
    errors: list[Any] = [_setting(settings), error_figure(contests, "repetition")]
    tests: list[Any] = []
    for protocol, own in by_protocol.items():
        caption = f"Mean squared error under the {protocol} protocol: {_PROTOCOL_NOTES[protocol]}."
        errors.append(
            error_table(own, f"{caption} Green is the best learner, and orange is worse than the mean.")
        )
        if pairs := _twins(own[0]) or [(model, "mean") for model in own[0].entrants]:
            tests.append(pairs_table(own, pairs, f"Under the {protocol} protocol."))
    method = (
        "Two-sided paired t-tests over the repetitions. p is adjusted by Holm's method for all pairs of "
        "models on one target; the intervals are not. comparisons.parquet has every pair."
    )
    sections = [Section("Errors", errors), Section("Does projecting help?", [method, *tests])]
    if settings["manifold"] == "double_swiss_roll" and (
        beside := beside_paper(settings, by_protocol.get("paper", []))
    ):
        verdict.append(beside[0])
        sections.append(beside[1])
    if positions is not None:
        caption = (
            "Each target over the first repetition's map. A smooth picture is one that few neurons can learn."
        )
        sections.append(
            Section("The map", [values_over_map(positions, labels.train, labels.names, caption, main=True)])
        )
    return Report(
        f"Study on {short_name(settings['manifold'])}",
        verdict or ["Only baselines were run."],
        sections + more,
    )


def _setting(settings: dict[str, Any]) -> str:
    labelled = f" ({settings['labels']:,} labelled)" if settings["labels"] else ""
    oracle = f" {ORACLE} sees the true position on the manifold, so it shows what a projection loses."
    return (
        f"{settings['repetitions']} repetitions, each with {settings['rows']:,} training rows{labelled} and "
        f"{settings['test_rows']:,} test rows.{oracle if ORACLE in settings['models'] else ''}"
    )


def _twins(contest: Contest) -> list[tuple[str, str]]:
    return [pair for pair in TWINS.items() if set(pair) <= set(contest.errors)]


def _findings(contests: list[Contest]) -> list[str]:
    protocol, varying = contests[0].protocol, [contest for contest in contests if contest.varies] or contests
    lines = []
    for model, twin in _twins(contests[0]):
        lower = sum(contest.test(model, twin)["mean_gain"] > 0 for contest in contests)
        verdicts = [contest.verdict(model, twin) for contest in contests]
        lines.append(
            f"Under the {protocol} protocol, {model} has a lower mean error than {twin} on {lower} of "
            f"{len(contests)} functions (significantly better on {verdicts.count('better')}, worse on "
            f"{verdicts.count('worse')}); its MSE is {number(error_ratio(varying, model, twin), 2)} times "
            f"{twin}'s."
        )
    if learners := [model for model in contests[0].entrants if model != ORACLE]:
        best = min(learners, key=lambda model: error_ratio(varying, model, "mean"))
        wins = sum(contest.verdict(best, "mean") == "better" for contest in varying)
        lines.append(
            f"Under the {protocol} protocol, {best} is best overall, with "
            f"{number(error_ratio(varying, best, 'mean'), 2)} times the MSE of predicting the mean, which it "
            f"significantly beats on {wins} of {len(varying)} non-constant functions."
        )
    return lines
