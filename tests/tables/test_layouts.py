"""Finding the table in files laid out as instruments, solvers and people lay them out."""

# ruff: noqa: E501 - each export is one literal

import numpy as np
import pyarrow as pa
import pytest

from somrbf.core.errors import InputError
from somrbf.tables.reading import read, read_batches, read_table

NAMES = ["gap", "load", "lift"]
UNNAMED = ["column_1", "column_2", "column_3"]
LABVIEW_SEGMENT = (
    "\t\nChannels\t3\t\t\t\nSamples\t10\t10\t10\t\nDate\t2021/05/06\t2021/05/06\t2021/05/06\t\n"
    "Y_Unit_Label\tmm\tN\tmm\t\nX0\t0,0E+0\t0,0E+0\t0,0E+0\t\nDelta_X\t0,01\t0,01\t0,01\t\n"
    "***End_of_Header***\t\t\t\t\nX_Value\tgap\tload\tlift\tComment\n"
)
SETTINGS = "".join(f"Setting {at},{at}\n" for at in range(8))

# The text around the rows, the format of a row, and the last names. {0} and {1} are each part of the rows.
EXPORTS = {
    "comments with commas": ("# made on 3,4 May, by Kim, for rig 7\ngap,load,lift\n{0}# a, b, c, d, e\n{1}", "{},{},{}", NAMES),
    "marked statistics": ("##Results\n#gap,#load,#lift\n{0}#Mean,7.3,\n#Std_Dev,1.0,2.1\n{1}", "{},{},{}", NAMES),
    "a row commented out": ("gap,load,lift\n{0}#1.5,2.5,3.5\n{1}", "{},{},{}", NAMES),
    "legend": ("gap,load,lift\n{0}{1}\ngap: at rest (mm)\nload: tip, free, dry, cold\n\nLab, 2019-2022\n", "{},{},{}", NAMES),
    "padded legend": ("Rig 4,,\nRuns,30,\n,,\ngap,load,lift\n{0}{1},,\nslope,1.5,\nSource: lab,,\n", "{},{},{}", NAMES),
    "section titles": ("gap,load,lift\nMorning,,\n{0}Evening,,\n{1}", "{},{},{}", NAMES),
    "settings": (SETTINGS + "gap,load,lift\n{0}{1}", "{},{},{}", NAMES),
    "a small table above": ("Site:\t45.0\nmonth,year\n1,2007\n2,2011\ngap,load,lift\n{0}{1}", "{},{},{}", NAMES),
    "a like table above": ("a,b,c\n1,2,3\n\ngap,load,lift\n{0}{1}", "{},{},{}", NAMES),
    "a like table below": ("gap,load,lift\n{0}{1}\nFit\na,b,c\n1,2,3\n4,5,6\n", "{},{},{}", NAMES),
    "a narrow table below": ("gap,load,lift\n{0}{1}\na,b\n1,2\n4,5\n", "{},{},{}", NAMES),
    "a wide table below": ("gap,load,lift\n{0}{1}\na,b,c,d\n1,2,3,4\n", "{},{},{}", NAMES),
    "a site's line": ("Source,ID,City,Zone,Height\nSat,14,-,-7,2168\ngap,load,lift\n{0}{1}", "{},{},{}", NAMES),
    "blocks under one header each": ("Run 1\ngap,load,lift\nmm,N,mm\n{0}\nRun 2\ngap,load,lift\nmm,N,mm\n{1}", "{},{},{}", NAMES),
    "double spacing": ("gap,load,lift\n\n{0}{1}", "{},{},{}\n", NAMES),
    "data logger": ('"TOA5","site","CR1000"\n"gap","load","lift"\n"mm","N","mm"\n"","Avg","Smp"\n{0}{1}', "{},{},{}", NAMES),
    "oscilloscope": ("gap,load,lift,Start,\nSequence,Volt,Volt,-1e-3,\n{0}{1}", "{},{},{},", [*NAMES, "Start"]),
    "numbered channels": ("x-axis,1,2\nsecond,Volt,Volt\n{0}{1}", "{},{},{}", ["x-axis", "1", "2"]),
    "names alike above units": ("T,T,Flow\ndegC,K,l/min\n{0}{1}", "{},{},{}", ["T", "T_2", "Flow"]),
    "LabVIEW": ("LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\nTime\t10:20:30,25\n***End_of_Header***\t\n" + LABVIEW_SEGMENT + "{0}" + LABVIEW_SEGMENT + "{1}", "\t{}\t{}\t{}|,", [*NAMES, "Comment"]),
    "LabVIEW with points": ("LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n" + LABVIEW_SEGMENT.replace(",", ".") + "{0}{1}", "\t{}\t{}\t{}", [*NAMES, "Comment"]),
    "SOM_PAK": ("3\n{0}# a comment\n{1}", "{} {} {}", UNNAMED),
    "SOM_PAK map": ("3 hexa 12 8 bubble\n{0}{1}", "{} {} {}", UNNAMED),
    "SOM Toolbox": ("3\n#n gap load lift\n{0}{1}", "{} {} {} oak", [*NAMES, "column_4"]),
    "SWAN": ("%\n% basin, build 7\n%\n%  gap  load  lift\n%  [m]  [N]  [m]\n%\n{0}{1}", "  {}  {}  {}", NAMES),
    "SWAN without a comma": ("%\n% Run:01  Table:P1\n%\n%  gap  load  lift\n%  [m]  [N]  [m]\n%\n{0}{1}", "  {}  {}  {}", NAMES),
    "buoy": ("#gap load lift\n#m  m/s degC\n{0}{1}", "{} {} {}", NAMES),
    "COMSOL text": ("% Model:  a.mph\n% Nodes:  24\n% r      T (degC) @ t=0 P (W) @ t=0, k=2\n{0}{1}", "{}      {}     {}", ["r", "T (degC) @ t=0", "P (W) @ t=0, k=2"]),
    "COMSOL table": ("% Table:  Probe\n% Time (s)    Total heat flux (W) Mean temperature (K)\n{0}{1}", "{}     {}     {}", ["Time (s)", "Total heat flux (W)", "Mean temperature (K)"]),
    "COMSOL CSV": ('% Model,a.mph\n% Date,"May 5 2024, 10:00"\n% Nodes,24\n% gap,load,lift\n{0}{1}', "{},{},{}", NAMES),
    "Workbench": ("# \n# 03/04/2021 09:00:00\n# ,P1 - a [mm],P2 - b [N],P3 - c [mm]\n# \nName,gap,load,lift\n{0}# \n# Edited, twice, by hand, at noon, today\nName,gap,load,lift\n{1}# \n", "DP {n},{},{},{}", NAMES),
    "R": ('"gap","load","lift"\n{0}{1}', '"{n}",{},{},{}', NAMES),
    "R with spaces": ("gap load lift\n{0}{1}", "{n} {} {} {}", NAMES),
    "R with tabs": ("gap\tload\tlift\n{0}{1}", "part {n}\t{}\t{}\t{}", NAMES),
    "long decimals above": ("Term Estimate Error\n" + "B1 0.123456789012345 0.543210987654321\n" * 7 + "\nResidual 9 83.5 92.9\n\nData: gap load lift\n{0}{1}", "{} {} {}", NAMES),
    "units of a trade": ("gap,load,lift\ngpm,feet,hp\n{0}{1}", "{},{},{}", NAMES),
    "text as wide as the rows": ("gap load lift\n{0}// a pause\n{1}End of data\n(c) 2020 Lab\n", "{} {} {}", NAMES),
    "a source below labels": ("wood,gap,load,lift\n{0}{1}Source: lab, 2020\n", "oak,{},{},{}", NAMES),
    "settings with units": ("Width;10.5;mm\nRate;50;Hz\ngap;load;lift\nmm;N;mm\n{0}{1}", "{};{};{}|,", NAMES),
    "a setting like a row": ("Gains,1.02,0.98,1.01\n# wood,gap,load,lift\n{0}{1}", "oak,{},{},{}", NAMES),
    "NIST": ("Data:  1 Response\n  b1 =  500  250  2.38E+02\n  b2 =  1  5  5.5E-04\nObservations:  14\n\nData:  gap  load  lift\n{0}{1}", "  {}  {}  {}", NAMES),
    "Fluent report": ('"drag-rfile"\n"Time Step" "cd etc.."\n("Time Step" "cd" "flow-time")\n{0}{1}', "{} {} {}", ["Time Step", "cd", "flow-time"]),
    "Fluent plot": ('(title "Speed")\n(labels "gap" "load" "lift")\n\n((xy/key/label "a")\n{0})\n\n((xy/key/label "b")\n{1})\n', "{}\t{}\t{}", NAMES),
    "OpenFOAM": ("# Force coefficients\n# liftDir : (0 1 0)\n#\n# gap      \tload    \tlift\n{0}{1}", "{}     \t{}\t{}", NAMES),
    "OpenFOAM vectors": ("# CofR : (0 0 0)\n# gap \t(load lift)\n{0}{1}", "{}  \t({} {})", NAMES),
    "Tecplot": ('TITLE = "rig"\nVARIABLES = "gap", "load", "lift"\nZONE T="a", I=10, F=POINT\n{0}ZONE T="b", I=10, F=POINT\n{1}', "{} {} {}", NAMES),
    "XFOIL": (" Polar for: NACA 0012\n Mach = 0.000  Re = 1.000 e 6\n\n  gap  load  lift\n ----- ----- -----\n{0}{1}", " {}  {}  {}", NAMES),
    "LAMMPS": ("units real\nrun 1000\ngap load lift\n{0}WARNING: lost 3 atoms (src/thermo.cpp:481)\n{1}Loop time of 1.2 on 4 procs for 1000 steps with 400 atoms\n", "{} {} {}", NAMES),
    "Grace": ('# made by a tool\n@    title "Energy"\n@ s0 legend "a"\n{0}{1}&\n', "{} {} {}", UNNAMED),
    "gnuplot blocks": ("# gap load lift\n{0}\n\n# the second block\n{1}", "{} {} {}", NAMES),
    "well log": ("~Curve\nGAP.M : 1 Depth\n~A  gap  load  lift\n{0}{1}", "{} {} {}", NAMES),
    "spectrometer": ("Integration (s): 0.1\nPixels: 3648\n>>>>>Begin Data<<<<<\n{0}{1}>>>>>End Data<<<<<\n", "{}\t{}\t{}", UNNAMED),
    "Markdown": ("| gap | load | lift |\n|---|---:|:---|\n{0}{1}", "| {} | {} | {} |", NAMES),
    "labels with spaces": ("metal        gap  load  lift\n{0}{1}", "mild steel   {}  {}  {}", NAMES),
    "times with a space": ("when              gap  load  lift\n{0}{1}", "2024-01-31 10:00  {}  {}  {}", NAMES),
    "commas in names": ("t, s;F, N;x, m\n{0}{1}", "{};{};{}|,", ["t, s", "F, N", "x, m"]),
    "a long preamble": ("".join(f"key {at}: {at}\n" for at in range(900)) + "gap,load,lift\n{0}{1}", "{},{},{}", NAMES),
}  # fmt: skip


def export(kind, count, cut):
    text, row, names = EXPORTS[kind]
    numbers = np.random.default_rng(count).uniform(1, 90, (count, 3)).round(2)
    row, mark = (row[:-2], ",") if row.endswith("|,") else (row, ".")
    cells = [[f"{number:.2f}".replace(".", mark) for number in each] for each in numbers]
    lines = [row.format(*each, n=at) + "\n" for at, each in enumerate(cells, 1)]
    return text.format("".join(lines[:cut]), "".join(lines[cut:])), numbers, names


@pytest.mark.parametrize(("count", "cut"), [(12, 8), (24, 3), (3000, 2500)])
@pytest.mark.parametrize("kind", EXPORTS)
def test_the_table_is_found_among_all_else(save, kind, count, cut):
    text, numbers, names = export(kind, count, cut)
    table = read_table(save(text))
    assert table.column_names[-len(names) :] == names
    assert np.array_equal(np.column_stack([table[name] for name in names[:3]]), numbers)


@pytest.mark.parametrize("kind", ["legend", "LabVIEW", "comments with commas", "a like table below"])
def test_a_large_file_gives_the_same_rows_in_batches(save, kind):
    text, numbers, names = export(kind, 260_000, 200_000)
    batches = [batch.table for batch in read_batches(save(text))]
    assert len(batches) > 1
    assert np.array_equal(pa.concat_tables(batches)[names[2]], numbers[:, 2])


def test_row_names_need_not_be_in_order(save):
    assert read_table(save("a y\n7 1.5 2.5\n2 3.5 4.5\n5 5.5 6.5\n")).column_names == ["column_1", "a", "y"]


@pytest.mark.parametrize("mark", ",\t")
def test_rows_stay_although_their_last_column_is_empty_further_down(save, mark):
    text = "x,y\n1.5,7.5\n2.5,8.5\n3.5,\n4.5,\n".replace(",", mark)
    assert read_table(save(text))["y"].to_pylist() == [7.5, 8.5, None, None]


def test_only_some_aligned_rows_need_end_in_a_label(save):
    table = read_table(save("2\n1 2\n3 4 old oak\n5 6\n7 8\n9 1 ash\n2 3 # checked\n"))
    assert table["column_3"].to_pylist() == [None, "old oak", None, None, "ash", None]


def test_rows_of_a_gap_word_and_gaps_stay(save):
    assert len(read(save("x,y\nMM,\n1.5,2\nMM,NA\n2.5,3\n3.5,4\n\nNA,\nMM,\n")).table) == 7


def test_labels_may_start_with_a_comment_mark(save):
    assert read_table(save("part,y\n#1,5\nA2,6\n#3,7\nA4,8\n"))["y"].to_pylist() == [5, 6, 7, 8]
    assert read_table(save("% water,y\n1,2\n")).column_names == ["% water", "y"]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("name,y\na,1\nb,failed\nc,3\nd,4\ne,5\n", 3),
        ("x,y\n1,2\nsensor,failed\n3,4\n5,6\n7,8\n", 3),
        ("x,y\n\n1,2\n\noops,4\n\n5,6\n\n7,8\n", 5),
        ("name,y\na,failed\nb,2\nc,3\nd,4\n", 2),
        ("x\n1\noops\n3\n4\n5\n", 3),
        ("metal x y\nzinc 1 2\ncast iron 3 4\ntin 5 6\nlead 7 8\n", 3),
        ("x,y\ns,degC\n1,2\n3,4\n5,6\nx,y\ns,degF\n7,8\n", 7),
    ],
)
def test_a_faulty_row_is_neither_skipped_nor_taken_for_the_header(save, text, row):
    with pytest.raises(InputError, match=f"Row {row} "):
        read_table(save(text))


def pivot(summaries):
    """Three groups of rows, each followed by its summaries."""
    groups = np.random.default_rng(0).uniform(1, 9, (3, 6, 2)).round(2)
    lines = ["line,a,y"]
    for at, group in enumerate(groups):
        lines += [f"L{at},{a},{y}" for a, y in group]
        for label, statistic in summaries.items():
            lines.append(",".join([label.format(f"L{at}"), *(f"{v:.2f}" for v in statistic(group, axis=0))]))
    return "\n".join(lines) + "\n", groups.reshape(-1, 2)


@pytest.mark.parametrize(
    ("summaries", "footer"),
    [
        ({"{} Total": np.sum}, "Grand Total,90,91\n"),
        ({"Total {}": np.mean}, ""),
        ({"Subtotal": np.std}, "Total,1,2\n"),
        ({"{} Ergebnis": np.sum}, "Gesamtergebnis,90,91\n"),
        ({"Mean": np.mean, "Std. Dev.": np.std}, ""),
        ({"Min": np.min, "Max": np.max}, ""),
        ({"{} Итог": np.sum}, ""),
        ({"": np.sum}, "Total,1,2\n"),
        ({"{}": np.sum}, ""),
        ({}, "count,18,18\nmean,5,5\nstd,2,2\nmin,1,1\n25%,3,3\n50%,5,5\n75%,7,7\nmax,9,9\n"),
        ({}, "n,18,18\nAvg.,5,5\nS.D.,2,2\nCV %,40,40\n"),
        ({}, "Mean ± SD,5 ± 2,5 ± 2\n"),
        ({}, "Min,1,1\nMax,9,9\nSD,2,2\n"),
        ({}, "\nAverage:,5,5\n\nChecked by Kim\n"),
    ],
)
def test_summaries_are_not_data(save, summaries, footer):
    text, numbers = pivot(summaries)
    reading = read(save(text + footer))
    assert reading.table["y"].to_pylist() == numbers[:, 1].tolist()
    assert any("totals or other statistics" in note for note in reading.notes)


@pytest.mark.parametrize("is_above", [False, True])
def test_nested_subtotals_are_known_by_their_values(save, is_above):
    groups = np.random.default_rng(2).uniform(1, 9, (2, 3, 4, 2)).round(2)

    def rows(values):
        if values.ndim == 1:
            return [values]
        return [*(row for part in values for row in rows(part)), values.reshape(-1, 2).sum(axis=0)]

    lines = [f"r{at},{a:.2f},{y:.2f}\n" for at, (a, y) in enumerate(rows(groups))]
    order = -1 if is_above else 1
    table = read_table(save("name,a,y\n" + "".join(lines[::order])))
    assert table["y"].to_pylist()[::order] == groups[..., 1].ravel().tolist()


def test_statistics_above_the_rows_are_not_data(save):
    text = "id,a,y\nMin,1,3\nMax,4,9\nMean,2.5,6\n" + "a,1,9\nb,2,7\nc,3,3\nd,4,5\n"
    assert read_table(save(text))["id"].to_pylist() == list("abcd")


@pytest.mark.parametrize("sweep", [(1, 2, 3), (0, 5, 10, 15), (1, 1), (1, 1, 2, 4, 8), (10, 20, 30, 60)])
def test_settings_that_happen_to_add_up_stay(save, sweep):
    rows = "".join(f"{metal},{x},{2.5 * x}\n" for metal in ("tin", "zinc", "lead") for x in sweep)
    assert len(read_table(save("metal,x,y\n" + rows))) == 3 * len(sweep)


def test_a_last_row_of_sums_is_known_by_its_values_in_any_language(save):
    assert len(read_table(save("n,a,y\n1,2,3\n2,4,7\n3,1,5\nИтого,7,15\n"))) == 3


@pytest.mark.parametrize(
    "labels",
    [
        ["poor", "good", "average"] * 6,
        ["nominal", "min", "max"] * 6,
        ["Zinc", "Lead", "Iron", "Total nitrogen", "Total phosphorus"],
        ["a", "b", "c", "d", "e", "f", "min", "max", "hot", "cold"],
        ["nominal"] * 2 + ["max"] * 4 + ["min"] * 2,
        ["Ann", "Bo", "Cy", "Max"],
    ],
)
def test_labels_that_sound_like_summaries_stay(save, labels):
    numbers = np.random.default_rng(1).uniform(1, 9, (len(labels), 2)).round(2)
    rows = "".join(f"{label},{a},{y}\n" for label, (a, y) in zip(labels, numbers, strict=True))
    assert read_table(save("case,a,y\n" + rows))["case"].to_pylist() == labels
