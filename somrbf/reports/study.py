"""The report of a study."""

from collections import Counter
from typing import Any

from somrbf.core.arrays import Floats
from somrbf.evaluation.sample import Labels
from somrbf.reports.beside_paper import beside_paper
from somrbf.reports.document import Report, Section, number
from somrbf.reports.errors import Contest, error_figure, error_ratio, error_table, pairs_table
from somrbf.reports.generated import data_of, question, surface_of
from somrbf.reports.maps import values_over_map
from somrbf.tables.names import counted
from somrbf.training.catalogue import ORACLE

# Each projected network, and its twin on the raw inputs.
TWINS = {"som-rbf": "rbf", "som-rbf-full": "rbf-full"}
_NETWORKS = {"paper": "With the paper's untuned networks", "tuned": "With tuned networks"}
# A tie says that two errors are alike only if its interval rules out a gap of this share.
_NOTABLE_GAP = 0.25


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
    # Tuned networks are the ones that anybody would use.
    leading = sorted(by_protocol.values(), key=lambda own: own[0].protocol != "tuned")
    verdict = [line for own in leading for line in _findings(own)]
    verdict = [*_conclusion(leading), *verdict, data_of(settings)]
    errors: list[Any] = [error_figure(contests, "repetition")]
    tests: list[Any] = []
    for protocol, own in by_protocol.items():
        caption = f"Mean squared error (MSE) under the {protocol} protocol."
        errors.append(
            error_table(own, f"{caption} Green is the best learner, and orange is worse than the mean.")
        )
        if pairs := _twins(own[0]) or [(model, "mean") for model in own[0].entrants]:
            tests.append(pairs_table(own, pairs, f"Under the {protocol} protocol."))
    method = (
        "Two-sided paired t-tests over the repetitions. p is adjusted by Holm's method for all pairs of "
        "models on one target; the intervals are not. comparisons.parquet has every pair."
    )
    sections = [
        question(settings, list(contests[0].errors)),
        Section("Errors", errors),
        Section("Tests", [method, *tests]),
    ]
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
    asked = "Does projecting help" if _twins(contests[0]) else "Which model is best"
    return Report(f"{asked} on {surface_of(settings)}?", verdict, sections + more)


def _twins(contest: Contest) -> list[tuple[str, str]]:
    return [pair for pair in TWINS.items() if set(pair) <= set(contest.errors)]


def _outcomes(contests: list[Contest], pairs: list[tuple[str, str]]) -> Counter[str]:
    """How many tests end as "better", "worse" and "tie", or as "open" for want of repetitions."""

    def outcome(contest: Contest, model: str, twin: str) -> str:
        test = contest.test(model, twin)
        is_wide = max(-test["low"], test["high"]) > _NOTABLE_GAP * contest.error(twin)
        return "open" if test["verdict"] == "tie" and is_wide else test["verdict"]

    return Counter(outcome(contest, *pair) for contest in contests for pair in pairs)


def _conclusion(by_protocol: list[list[Contest]]) -> list[str]:
    """The answer to the study's question, under each protocol."""
    sentences, subject = [], "projecting the inputs onto a map"
    for contests in by_protocol if _twins(by_protocol[0][0]) else []:
        counts = _outcomes(_varying(contests), _twins(contests[0]))
        if counts["open"] > counts["better"] + counts["worse"]:
            repetitions = len(contests[0].errors["mean"])
            finding = f"{repetitions} repetitions are too few to tell whether {subject} helps"
        elif counts["better"] and counts["worse"]:
            finding = f"{subject} lowers the error on some functions, and raises it on others"
        elif counts["better"] or counts["worse"]:
            some = " on some functions" * (2 * (counts["better"] + counts["worse"]) <= counts.total())
            finding = f"{subject} {'lowers' if counts['better'] else 'raises'} the error{some}"
        else:
            finding = f"{subject} makes no clear difference"
        sentences.append(f"{_NETWORKS[contests[0].protocol]}, {finding}.")
        subject = "it"
    return [" ".join(sentences)] if sentences else []


def _varying(contests: list[Contest]) -> list[Contest]:
    return [contest for contest in contests if contest.varies] or contests


def _findings(contests: list[Contest]) -> list[str]:
    varying, sentences = _varying(contests), []
    for model, twin in _twins(contests[0]):
        counts = _outcomes(contests, [(model, twin)])
        undecided = f"; on {counts['open']}, the repetitions are too few to tell" * bool(counts["open"])
        sentences.append(
            f"{model}, on the map, has {number(error_ratio(varying, model, twin), 2)} times the mean squared "
            f"error of {twin}, on the inputs. It is significantly better on {counts['better']} of "
            f"{counted(len(contests), 'function')}, and worse on {counts['worse']}{undecided}."
        )
    if learners := [model for model in contests[0].entrants if model != ORACLE]:
        best = min(learners, key=lambda model: error_ratio(varying, model, "mean"))
        wins = sum(contest.verdict(best, "mean") == "better" for contest in varying)
        sentences.append(
            f"{best} is best overall, with {number(error_ratio(varying, best, 'mean'), 2)} times the error "
            f"of predicting the mean, which it significantly beats on {wins} of {len(varying)} that vary."
        )
    return [
        f"{contests[0].protocol.capitalize()} protocol: {' '.join(sentences) or 'only baselines were run.'}"
    ]
