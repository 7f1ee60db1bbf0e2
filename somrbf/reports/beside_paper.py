"""The part of a study's report that sets its results beside the published ones."""

from typing import Any

from somrbf.evaluation.scores import verdict_of
from somrbf.reports import published
from somrbf.reports.document import Section, Table, number, p_value
from somrbf.reports.errors import Contest
from somrbf.settings import StudySettings
from somrbf.synthetic.functions import PAPER_FUNCTIONS


def published_cell(baseline: str, model: str, function: str) -> tuple[float, ...]:
    """The paper's mean gain, its standard deviation, and p."""
    return tuple(row[list(PAPER_FUNCTIONS).index(function)] for row in published.GAINS[baseline, model])


def _cautions(contests: list[Contest]) -> str:
    """What the published tables leave out: the mean as a baseline, and a constant term."""
    varying = [contest for contest in contests if contest.varies]
    networks = [model for baseline, model in published.GAINS if baseline == "zero"]
    losses = sum(
        max(published_cell("zero", model, each.target)[0] for model in networks)
        < each.error("zero") - each.error("mean")
        for each in varying
    )
    return (
        f"The paper's baseline is zero. On {losses} of these {len(varying)} non-constant functions, its "
        "best network gains less over zero than predicting the mean does here. Its networks also lack a "
        "constant term, which handicaps the plain one most: --degree 0 adds that term alone, and the tuned "
        "protocol also tunes widths."
    )


def beside_paper(settings: dict[str, Any], contests: list[Contest]) -> tuple[str, Section] | None:
    """Tables I to III with the published figures, judged by the paper's own test."""
    contests = [contest for contest in contests if contest.target in PAPER_FUNCTIONS]
    tables, agreements = [], []
    for baseline, numeral in published.TABLE_NUMBERS.items():
        models = [m for b, m in published.GAINS if b == baseline and contests and (m, b) in contests[0].tests]
        rows, marks = [], []
        for contest in contests if models else []:
            rows.append([contest.target, "here\npaper"])
            marks.append(["", "quiet"])
            for model in models:
                test = contest.test(model, baseline)
                both = (
                    (test["mean_gain"], test["paper_sd"], test["paper_p"]),
                    published_cell(baseline, model, contest.target),
                )
                ours, theirs = (verdict_of(gain, p) for gain, _, p in both)
                agreements.append(ours == theirs)
                figures = "\n".join(f"{number(gain)} ± {number(sd)}, {p_value(p)}" for gain, sd, p in both)
                rows[-1].append(
                    figures + ("" if ours == theirs else f"\ndiffers: {ours} here, {theirs} there")
                )
                marks[-1].append("good" if ours == theirs else "bad")
        if rows:
            caption = f"Table {numeral}: gain in MSE over {baseline}, as mean ± standard deviation."
            tables.append(Table(caption, ["function", "", *models], rows, marks))
    if not tables:
        return None
    usual = StudySettings().resolved().model_dump()
    changed = [
        name
        for name, value in settings.items()
        if value != usual[name] and name not in ("seed", "models", "protocols", "functions")
    ]
    caveat = f" This run changed {', '.join(changed)}." if changed else ""
    summary = (
        f"By the paper's own test, {sum(agreements)} of {len(agreements)} conclusions agree with its Tables "
        f"I to III.{caveat}"
    )
    explanation = (
        f"The published figures are from {published.CITATION}. Green cells reach the paper's conclusion, "
        "and orange ones do not. Both rows use the paper's test, one tail of |z| at 0.05, which calls "
        "about one true tie in eight significant; the verdicts elsewhere on this page do not."
    )
    return summary, Section("Beside the paper", [summary, explanation, _cautions(contests), *tables])
