import pyarrow as pa
from pages import texts_in

from somrbf.reports.design_plots import shown
from somrbf.reports.drawing import panels
from somrbf.reports.glossary import MODELS as DESCRIBED
from somrbf.training.catalogue import MODELS


def test_names_in_any_script_stay_text_and_a_log_scale_is_marked():
    def draw(axes, name):
        axes.plot([1, 1000], [2, 3], label="<b> & co")
        axes.set(xlabel=name, xscale="log")

    figure = panels("Two.", ["強度", "bell\a"], draw)
    first, second = (texts_in(each.svg) for each in figure.panels)
    assert {"強度, log scale", "1000"} <= set(first) and "bell, log scale" in second
    assert texts_in(figure.legend.svg) == ["<b> & co"]
    whole, panel = figure.as_one_picture(), figure.panels[0]
    assert (whole.width, whole.height) == (2 * panel.width, panel.height + figure.legend.height)
    assert all(each.url in whole.svg for each in figure.panels)


def test_long_labels_do_not_make_a_panel_too_wide_for_a_phone():
    figure = panels(
        "Bars.", ["a long name of an input"], lambda axes, name: axes.barh([name], [1]), size=(6, 2)
    )
    assert figure.panels[0].width < 400


def test_a_prediction_shares_its_cell_with_its_interval():
    columns = {"x": [1], "prediction_y": [2.0], "prediction_y_lower": [1.5], "prediction_y_upper": [2.5]}
    table = shown("", pa.table(columns | {"empty": [None]}))
    assert (table.header, table.rows) == (["x", "predicted y"], [["1", "2\n(1.5 to 2.5)"]])


def test_every_model_is_described():
    assert set(DESCRIBED) == set(MODELS)
