"""A table gives the same rows in each format that a spreadsheet displays."""

import pytest

from dihana_dm import Database


@pytest.fixture
def find_names(tmp_path):
    def find(cells, constraint, names=("Roma", "Faro", "Siam")):
        path = tmp_path / "table.csv"
        rows = [f"{name};{cell}\n" for name, cell in zip(names, cells, strict=False)]
        path.write_text("name;value\n" + "".join(rows))
        return [row["name"] for row in Database(path).find_rows({"value": constraint})[0]]

    return find


@pytest.mark.parametrize(
    "cells",
    [
        ("1,250", "15.5"),
        ("1.250", "15,5"),
        ("1.250,00 €", "15,50 €"),
        ("1 250", "15,5"),
        ("1\N{NARROW NO-BREAK SPACE}250", "15,5"),
        ("1.250E+03", "1.55E+01"),
        ("1250", "15,500", "2,5"),
    ],
)
def test_find_rows_reads_number_format(find_names, cells):
    assert find_names(cells, "over 1000") == find_names(cells, "1250") == ["Roma"]
    assert find_names(cells, "15.5") == ["Faro"]


@pytest.mark.parametrize(
    "cells", [("1.250", "900"), ("1.250 €", "900 €"), ("1.250", "15", "2.000.000")]
)
def test_find_rows_reads_points_that_group_integers(find_names, cells):
    assert find_names(cells, "1250") == ["Roma"]
    assert find_names(cells, "under 1000") == ["Faro"]


@pytest.mark.parametrize(
    "cells", [("1.250", "15"), ("1.250", "900", "2000"), ("1.250", "900", "15.5")]
)
def test_find_rows_keeps_decimal_point_without_grouping(find_names, cells):
    assert find_names(cells, "under 2") == ["Roma"]


@pytest.mark.parametrize(
    "cells",
    [
        ("2027/01/25", "2027/1/8"),
        ("25 Jan 2027", "8 Jan 2027"),
        ("25-Jan-2027", "08-JAN-2027"),
        ("January 25, 2027", "January 8, 2027"),
    ],
)
def test_find_rows_reads_date_format(find_names, cells):
    assert find_names(cells, "2027-01-08") == ["Faro"]


def test_find_rows_ignores_apostrophe_style(find_names):
    assert find_names(("O\N{RIGHT SINGLE QUOTATION MARK}Fallon", "Soria"), "O'Fallon") == ["Roma"]


@pytest.mark.parametrize(
    ("last_cell", "expected"), [("45", ["Roma", "Faro"]), ("20", ["Roma", "Faro", "Total"])]
)
def test_find_rows_skips_total_row_only_if_it_is_a_sum(find_names, last_cell, expected):
    assert find_names(("30", "15", last_cell), "*", ("Roma", "Faro", "Total")) == expected
