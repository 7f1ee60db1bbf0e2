"""Reading a user's table of runs."""

import numpy as np
import pytest

from somrbf import InputError
from somrbf.design.run_table import read_runs
from somrbf.design.space import parse_space
from somrbf.settings import TableSettings
from somrbf.tables.reading import read

RUNS = """run;Heat;ribs;alloy;sag;cost;failed;prediction
1;1,5;2;6061;0,5;10;;
2;2,5;3;7075;0,7;12;;
3;3,5;7;6061;diverged;;;
4;4,5;4;7075;;;;0,1
5;2,1;5;7075;;;yes;
6;;5;7075;0,3;11;;
"""
SPACE = b"""[inputs]
heat = { low = 0, high = 9 }
alloy = { choices = ["7075", "6061"] }
load = { value = 3 }
"""


def runs_of(file, space=None, **wishes):
    return read_runs(
        read(file), TableSettings(table=str(file)), space and parse_space(space, "s.toml"), wishes
    )


def test_rows_are_finished_pending_or_failed(save):
    table = runs_of(save(RUNS), SPACE, minimize=["SAG"])
    assert table.runs.values.tolist() == [[1.5, 1, 3], [2.5, 0, 3], [3.5, 1, 3], [4.5, 0, 3], [2.1, 0, 3]]
    assert table.runs.outputs["sag"][:2].tolist() == [0.5, 0.7]
    assert [np.flatnonzero(each).tolist() for each in (table.runs.pending, table.runs.failed)] == [
        [3],
        [2, 4],
    ]
    assert "Row 7 of runs.csv" in table.notes[0]


def test_without_a_space_the_table_gives_the_inputs_and_their_bounds(save):
    table = runs_of(save(RUNS), minimize=["sag"], constraint=["cost <= 11", "ribs <= 6"])
    found = [(each.name, each.low, each.high, each.step) for each in table.space.variables]
    assert found == [("Heat", 1.5, 4.5, 0), ("ribs", 2, 7, 1), ("alloy", 6061, 7075, 1)]
    assert table.goal.outputs == ("sag", "cost")
    assert [each.text for each in table.goal.on_inputs] == ["ribs <= 6"]


def test_a_limited_column_is_an_output_and_a_remark_is_no_input(save):
    rows = "".join(f"{at / 7},{at % 3},{at * at},{at + 1},{'redone' * (at < 2)}\n" for at in range(7))
    table = runs_of(
        save(f"a,b,y,cost,remark\n{rows}"), minimize=["y"], constraint=["cost <= 3", "a + b <= 2"]
    )
    assert (table.space.names, table.goal.outputs, len(table.runs)) == (["a", "b"], ("y", "cost"), 7)
    assert 'Took "cost" for measured' in table.notes[1]


@pytest.mark.parametrize(
    ("text", "wishes", "cause"),
    [
        (RUNS, {"minimize": ["sagg"]}, 'Did you mean "sag"'),
        (RUNS, {}, "Name an output"),
        (RUNS, {"minimize": ["heat"]}, '"heat" is an input'),
        (RUNS, {"minimize": ["sag"], "constraint": ["alloy = steel"]}, "To hold a category"),
        (RUNS, {"minimize": ["sag"], "constraint": ["cost = 3"]}, "Use --hit"),
        (RUNS, {"minimize": ["sag"], "constraint": ["alloy <= 3"]}, "is a category"),
        (RUNS.replace("diverged", "about 3"), {"minimize": ["sag"]}, "Row 4 of runs.csv"),
        (RUNS.replace("Heat", "warmth"), {"minimize": ["sag"]}, 'no column "heat"'),
    ],
)
def test_a_wrong_table_or_goal_is_explained(save, text, wishes, cause):
    with pytest.raises(InputError, match=cause):
        runs_of(save(text), SPACE, **wishes)
