import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fbmpy.data.columns.label_spellings import label_key
from fbmpy.data.files.table import open_table
from fbmpy.data.new_rows import FrameRows, table_cases
from fbmpy.data.table_spec import TableSpec
from fbmpy.defaults.inputs import plan_inputs
from fbmpy.errors import UserError
from fbmpy.net import transforms
from tests.support.reading import read_training
from tests.support.tables import write_table

X = np.linspace(0.5, 9.5, 60).round(3)
Y = (X**2).round(3)


@pytest.fixture
def read(tmp_path):
    def read_columns(columns, *arguments, **options):
        write_table(tmp_path / "t.csv", columns)
        return read_training(str(tmp_path / "t.csv"), "y", *arguments, **options)

    return read_columns


def test_numbers_categories_and_gaps_become_named_inputs(read):
    columns = {
        "size": ["1", "", "5", "3"],
        "town": ["b", "c", "a", "NA"],
        "sold": ["no", "yes", "yes", "no"],
        "y": [1.5, 2.5, 3.5, 4.5],
    }
    training = read(columns)
    assert training.table.input_names() == ["size", "size missing", "town", "sold = yes"]
    assert training.table.input_columns() == [0, 0, 1, 2]
    expected = [[1, 0, 1, 0], [3, 1, 2, 1], [5, 0, 0, 1], [3, 0, 3, 0]]
    np.testing.assert_allclose(training.cases.inputs, expected)
    np.testing.assert_allclose(FrameRows(training.table, columns).cases().inputs, expected)
    assert TableSpec.from_json(training.table.to_json()) == training.table

    seen = transforms.network_inputs(
        plan_inputs(training, linear=True).transforms, training.cases.inputs
    )
    np.testing.assert_allclose(seen.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(seen[:, 0].std(), 1)
    np.testing.assert_allclose(np.ptp(seen[:, 1:-1], axis=0), 1)


@pytest.mark.parametrize(
    ("target", "labels"),
    [
        (["cat", "dog", "ant"] * 20, ("ant", "cat", "dog")),
        ([0.5, 1.5] * 30, ("0.5", "1.5")),
        (["10", "2", "2.0", "-1", "2.000e+00"] * 12, ("-1", "2", "10")),
        (list(range(12)) * 5, tuple(map(str, range(12)))),
        ([0] * 38 + list(range(1, 12)) * 2, ()),
        (range(100, 160), ()),
        ([0.5, 1.5, 2.5] * 20, ()),
    ],
)
def test_the_task_follows_the_target(read, target, labels):
    training = read({"x": X, "y": target})
    assert training.table.sole_target.classes == labels
    assert training.reasons[0]


def test_the_task_can_be_overridden(read):
    assert read({"x": X, "y": [1, 2, 3] * 20}, "regression").table.sole_target.classes == ()
    assert (
        read({"x": X, "y": ["01", "2.5", "3"] * 20}, "classification").table.sole_target.classes[0]
        == "01"
    )
    with pytest.raises(UserError, match="holds text"):
        read({"x": X, "y": ["a", "b"] * 30}, "regression")


def test_spellings_of_a_category_are_merged_unless_case_matters(read):
    columns = {"gene": ["St Ives", "st  ives ", "St Ives", "Ely", "Ely."] * 12, "y": Y}
    training = read(columns)
    assert training.table.columns[0].categories == ("Ely", "St Ives")
    assert "--match-case" in training.notes[0]
    assert len(read(columns, match_case=True).table.columns[0].categories) == 3


def test_useless_columns_are_left_out_with_a_reason(read):
    names = [f"case {n}" for n in range(60)]
    training = read({"x": X, "same": [7] * 60, "none": [""] * 60, "day": names, "y": Y})
    assert training.table.input_names() == ["x"]
    assert [note.split(": ")[1][:20] for note in training.notes] == [
        "it is constant.",
        "it is empty.",
        "it has 60 different ",
    ]
    assert read({"day": names, "y": Y}, categorical=["day"]).cases.inputs.max() == 59
    with pytest.raises(UserError, match=r"no column to predict from.*constant"):
        read({"same": [7] * 60, "y": Y})


def test_rows_without_a_target_leave_no_trace(read):
    training = read({"c": ["a", "b", "only here", "a"], "y": [1.5, 2.5, "", 4.5]})
    assert (len(training.cases), training.skipped_rows) == (3, 1)
    assert training.table.columns[0].categories == ("a", "b")


@pytest.mark.parametrize("row", [0, 59])
def test_a_damaged_number_is_an_error_and_no_category(read, row):
    cells = [*X[:row], "1.5kg", *X[row + 1 :]]
    with pytest.raises(UserError, match=rf"line {row + 2}, column 1 \(mass\): '1.5kg'"):
        read({"mass": cells, "y": Y})
    with pytest.raises(UserError, match=rf"line {row + 2}, column 2 \(y\): '1.5kg'"):
        read({"x": X, "y": cells})


def test_a_column_that_starts_empty_is_typed_by_what_follows(read, monkeypatch):
    monkeypatch.setattr("fbmpy.data.files.delimited.STRETCH_CHARACTERS", 1000)
    monkeypatch.setattr("fbmpy.data.files.text.BLOCK_BYTES", 1000)
    count = 600
    gaps = [""] * (count - 4)
    columns = {"n": [*gaps, 1, 2, 3, 4], "c": [*gaps, *"abab"], "y": np.arange(count) / 7}
    training = read(columns)
    assert training.table.input_names() == ["n", "n missing", "c = b", "c missing"]
    np.testing.assert_array_equal(training.cases.inputs[-2:], [[3, 0, 0, 0], [4, 0, 1, 0]])


@pytest.mark.parametrize(
    ("name", "values", "is_id"),
    [
        ("case", np.random.default_rng(0).permutation(60) + 1, True),
        ("PatientID", np.random.default_rng(0).integers(10**8, size=60), True),
        ("paid", np.random.default_rng(0).integers(10**8, size=60), False),
        ("year", np.arange(1950, 2010), False),
        ("dose", np.arange(60) * 5, False),
        ("shop_id", [1, 2, 3] * 20, False),
    ],
)
def test_a_column_that_numbers_the_rows_is_no_input_unless_asked_for(read, name, values, is_id):
    training = read(columns := {name: values, "x": X, "y": Y})
    assert (name not in training.table.input_names()) == is_id
    assert any("only numbers the rows" in note for note in training.notes) == is_id
    assert name in read(columns, numeric=[name.upper()]).table.input_names()


@pytest.mark.parametrize(
    ("target", "message"),
    [([3] * 60, "same value"), ([""] * 60, "no values"), ([f"t{x}" for x in X], "too many")],
)
def test_a_target_with_nothing_to_learn_is_refused(read, target, message):
    with pytest.raises(UserError, match=message):
        read({"x": X, "y": target})


CELLS = st.sampled_from(
    ["", "NA", "1", "1.0", "-0", "0", "2.5", "a", "A", " b", "1e400", "ß", "ss"]
)


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=12), st.booleans())
def test_a_table_is_refused_or_encodes_alike_in_training_and_use(tmp_path_factory, rows, case):
    path = tmp_path_factory.getbasetemp() / "random.csv"
    write_table(path, dict(zip(["u", "v", "y"], zip(*rows, strict=True), strict=True)))
    try:
        training = read_training(str(path), "y", match_case=case)
    except UserError:
        return
    with open_table(str(path), ["y"]) as table:
        ((_, cases),) = table_cases(training.table, table, True, allow_unseen=True)
    inputs, targets = cases.inputs, cases.targets[:, 0]
    np.testing.assert_array_equal(inputs[~np.isnan(targets)], training.cases.inputs)
    np.testing.assert_array_equal(targets[~np.isnan(targets)], training.cases.targets[:, 0])
    planned = plan_inputs(training, linear=False).transforms
    assert np.isfinite(transforms.apply(planned, training.cases.inputs)).all()


@given(st.text(max_size=8))
def test_blanks_around_a_category_do_not_matter(cell):
    assert label_key(f" {cell}\t", False) == label_key(cell, False)
