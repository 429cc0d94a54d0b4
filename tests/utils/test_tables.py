from datetime import date, time
from io import BytesIO

import pytest
from openpyxl import Workbook

from dihana_dm.errors import InputError
from dihana_dm.utils.tables import read_table, read_tables

ROWS = [{"name": "Café “Sol”", "price": "1,5 €"}, {"name": "#1 Pizza", "price": ""}]


def build_workbook(**sheets):
    workbook, output = Workbook(), BytesIO()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(output)
    return output.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("required", [(), ("name",)])
def test_read_table_is_independent_of_encoding_separator_and_title(encoding, separator, required):
    text = 'Menu~\r\n\r\nname~price\r\nCafé “Sol”~"1,5 €"\r\n~\r\nname~price\r\n#1 Pizza~\r\n'
    table = read_table(text.replace("~", separator).encode(encoding), "a.csv", required)
    assert list(table.rows) == [(4, ROWS[0]), (7, ROWS[1])]


def test_read_table_formats_typed_workbook_cells():
    rows = [["Title"], [], list("abcde"), [20270106123456, 4.5, date(2027, 1, 6), time(8, 5), True]]
    table = read_table(build_workbook(Data=rows), "a.xlsx")
    expected = {"a": "20270106123456", "b": "4.5", "c": "2027-01-06", "d": "08:05", "e": "true"}
    assert list(table.rows) == [(4, expected)]


def test_read_tables_returns_each_sheet_with_required_columns():
    data = build_workbook(May=[["name"], ["x"]], Notes=[["to do"]], June=[["name"], ["y"]])
    tables = read_tables(data, "a.xlsx", ["name"])
    assert [table.location for table in tables] == ["a.xlsx, sheet 'May'", "a.xlsx, sheet 'June'"]
    with pytest.raises(InputError, match=r"'May' and .*'June' both have a table"):
        read_table(data, "a.xlsx", ["name"])


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (b"", "a.csv", "a.csv: the table is empty"),
        (b"a,a\n1,2\n", "a.csv", "line 1: two columns are named 'a'"),
        (b"a,b\n1,2\n1,2,3\n", "a.csv", "line 3: the row has more cells"),
        (b'a,b\n1,"2\n', "a.csv", "line 2: .* unclosed"),
        (b"PK\x03\x04damaged", "a.xlsx", "a.xlsx: the workbook cannot be read"),
    ],
)
def test_read_table_names_location_and_cause(data, name, message):
    with pytest.raises(InputError, match=message):
        list(read_table(data, name).rows)
