import csv
import io
from pathlib import Path

import numpy as np
import pytest

from zoo.config import DataConfig
from zoo.data.fitting import choose_preprocessing
from zoo.data.loading import load_all
from zoo.data.sources import open_dataset
from zoo.errors import ZooError

CAPTIONS = ["NA", 'a "red" cat; asleep, mostly', "two\nlines", "caf\u00e9\tcr\u00e8me"]


@pytest.fixture
def table(write_images):
    """Opens a table that lies beside the images 0.png to 9.png."""
    path = write_images(*(f"{number}.png" for number in range(10))) / "table.csv"

    def open_table(text, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return open_dataset(path, DataConfig(**{"holdout": 0.0} | options))

    return open_table


def numbers(dataset, trained_on=None):
    chosen = choose_preprocessing((trained_on or dataset).select("all"), DataConfig(), 64)
    return load_all(dataset.select("all"), chosen).tolist()


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("above", ["", "\ufeff", "Image, caption and notes\r\n\r\n", "sep=;\n"])
def test_captions_survive_any_dialect(delimiter, above, table):
    text = io.StringIO()
    rows = [[f"{number}.png", caption, ""] for number, caption in enumerate(CAPTIONS)]
    csv.writer(text, delimiter=delimiter).writerows(
        [[" IMAGE", "Caption ", ""], [""] * 3, *rows, []]
    )
    examples = table(above + text.getvalue()).select("all")
    assert examples.captions == [(caption,) for caption in CAPTIONS]
    assert [Path(name).name for name in examples.names] == ["0.png", "1.png", "2.png", "3.png"]


def test_labels_stay_text_and_rows_keep_their_order(table):
    dataset = table("label,image\n007,3.png\nNA,.\\1.png\n7,2.png\n")
    examples = dataset.select("all")
    assert [dataset.classes[label] for label in examples.labels] == ["007", "NA", "7"]
    assert [Path(name).name for name in examples.names] == ["3.png", "1.png", "2.png"]


def test_all_captions_of_an_image_stay_on_one_side(table):
    rows = [f"{dot}{n}.png,view {dot} of {n}\n" for dot in ("", "./") for n in range(10)]
    train, val = table("image,caption\n" + "".join(rows), holdout=0.3).splits.values()
    assert len(train) + len(val) == 10 and not set(train.names) & set(val.names)
    assert all(len(texts) == 2 for texts in [*train.captions, *val.captions])


def test_an_image_listed_twice_stays_on_one_side(table):
    rows = "".join(f"{number}.png,a\n" for number in range(10))
    train, val = table("image,label\n" + rows * 2, holdout=0.5).splits.values()
    assert len(train) + len(val) == 20 and not set(train.names) & set(val.names)


def test_other_columns_can_be_named(table):
    dataset = table("file,label,kind\n0.png,a,x\n", image_column="File", label_column="kind")
    assert dataset.classes == ("x",)


def test_a_named_column_that_is_absent_counts_as_unused(table):
    dataset = table("image,label,text\n0.png,a,x\n", caption_column="txet")
    assert "caption_column" not in dataset.settings_used


def test_a_split_column_is_obeyed(table):
    dataset = table("image,label,split\n0.png,a,Test\n1.png,a,train\n2.png,b,train\n")
    assert {name: part.labels.tolist() for name, part in dataset.splits.items()} == {
        "train": [0, 1],
        "test": [0],
    }


def test_missing_images_can_be_skipped(table):
    dataset = table("image,label\n0.png,a\ngone.png,a\n", skip_unreadable=True)
    assert len(dataset.select("all")) == 1 and dataset.skipped[0].endswith("gone.png")


def test_spellings_of_one_label_are_merged(table):
    dataset = table("image,label\n0.png,cat\n1.png,Cat\n2.png,cat\n3.png,1\n4.png,1.0\n")
    assert dataset.class_counts("all") == {"1": 2, "cat": 3}
    assert table("a,label\n0,no\n1,no\n2,NO\n3,yes\n").classes == ("no", "yes")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("image,label\n", "no rows"),
        ("file;text\n0.png;a\n", "has the columns 'file', 'text'.*data.image_column"),
        ("file,label\n0.png,a\n", "line 2: '0.png' under 'file'.*data.image_column"),
        ("image,label,Label\n0.png,a,b\n", "2 columns named 'label'"),
        ('image,caption\n0.png,"a\nb"\n\n1.png, \n', "line 5: 'caption' is empty"),
        ("image,caption\n0.png,a\ngone.png,b\n", r"line 3: there is no image .*gone\.png"),
        ("image,caption\n0.png,red, round\n", "line 2: there are 3 cells"),
        ('image,caption\n0.png,"a\n1.png,b\n', "line 2: .*never closed"),
        pytest.param("image,caption\n0.png," + "a" * 131_073, "line 2.*131,072", id="long cell"),
        ("image,label\n0.png,a\n0.png,b\n", "line 3: .*also on line 2, with another label"),
        ("image,label,split\n0.png,a,train\n0.png,a,test\n", "another split"),
        ("image,label,split\n0.png,a,train\n1.png,a,dev\n", "line 3: 'split' must be"),
        ("image,label\n0.png,caf\u00e9\n".encode("cp1252"), "not UTF-8"),
        ("image,label\n0.png,a\n".encode("utf-16"), "not UTF-8"),
        ("x,label\n1,a\nNaN,b\n", "line 3: 'NaN' under 'x'"),
        ("x,label\n1,a\n1e60,b\n", "line 3: '1e60' under 'x'"),
        ("x,y,label\n1,,a\n", "line 2: 'y' is empty"),
        ('x,label\n"1,234",a\n980,b\n', "line 2: '1,234'.*decimals or thousands"),
        ("x;label\n980;a\n1.234;b\n", "line 3: '1.234'.*decimals or thousands"),
        ("x;y;label\n1,5;1.234;a\n", "has a comma, but other numbers have a point"),
        ("x,label\n1,5,a\n", "3 cells"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(text, message, table):
    with pytest.raises(ZooError, match=rf"table\.csv.*{message}"):
        table(text)


@pytest.mark.parametrize(
    "text",
    [
        "x,y,label\n1.125,-0.5,a\n2,1e3,b\n",
        "x;y;label\n1,125;\N{MINUS SIGN}0,5;a\n2;1000;b\n",
        'x,y,label\n"1,125","-0,5",a\n2,1000,b\n',
        "label\tx\ty\na\t1.125\t-.5\nb\t+2\t1000\n",
    ],
)
def test_numbers_are_read_with_either_decimal_mark(text, table):
    assert numbers(table(text)) == [[1.125, -0.5], [2, 1000]]


@pytest.mark.parametrize(
    "title", ["", "ID", "Unnamed: 0", "Unnamed: 0.1", "subject", "PassengerId"]
)
def test_an_identifier_is_not_a_feature(title, table):
    assert numbers(table(f"{title},acid,label\n1,5,a\n2,6,b\n")) == [[5], [6]]


@pytest.mark.parametrize(
    "counter",
    [
        np.arange(1001, 1031),
        np.arange(30)[::-1] * 7,
        np.delete(np.arange(31), 7),
        np.random.default_rng(0).permutation(30) + 5000,
        np.random.default_rng(0).permutation(300)[:120],
    ],
)
def test_a_column_that_counts_the_rows_is_not_a_feature_unless_it_is_kept(counter, table):
    text = "n,age,label\n" + "".join(f"{n},{20 + n % 9},{n % 2}\n" for n in counter)
    assert table(text).select("all").store.columns == ("age",)
    assert table(text, keep_columns="n").select("all").store.columns == ("n", "age")
    assert table(text, keep_columns="n", drop_columns="age").select("all").store.columns == ("n",)


@pytest.mark.parametrize(
    ("title", "values"),
    [("age", range(20, 60)), ("t", range(-20, 20)), ("cost", np.arange(40) ** 3)],
)
def test_a_sorted_measurement_is_a_feature(title, values, table):
    text = f"{title},b,label\n" + "".join(f"{n},{n % 3},{n % 2}\n" for n in values)
    assert table(text).select("all").store.columns == (title, "b")


def test_columns_are_matched_by_name_at_evaluation(table):
    trained_on = table("x,y,label\n1,2,a\n3,5,b\n")
    np.testing.assert_array_equal(numbers(table("Y,z,label,x\n2,9,a,1\n"), trained_on), [[1, 2]])
    with pytest.raises(ZooError, match="columns y, which the table lacks"):
        numbers(table("x,z,label\n1,2,a\n"), trained_on)
