"""`Database` as a search, on each kind of source."""

import csv
import pickle
import random
import sqlite3
from contextlib import closing
from datetime import date, time
from decimal import Decimal

import pytest
import sqlalchemy as sql

from dihana_dm import Database
from dihana_dm.backends.database import sql_table
from dihana_dm.dialog.constraints import satisfies_constraint
from dihana_dm.errors import BackendError, InputError

COLUMNS = ("name", "city", "price", "rating", "opens", "day")
SQL_TYPES = ("text", "varchar(20)", "integer", "real", "time", "date")
CITIES = ("León", "LEÓN", "San José", "O'Fallon", "100%")


def generate_rows(row_count=120):
    rng = random.Random(0)
    return [
        (
            f"Place {index}",
            rng.choice(CITIES),
            rng.choice([*range(10, 60, 5), None]),
            rng.choice([3.5, 4.3, 4.8]),
            time(rng.randrange(24), rng.choice([0, 30])),
            date(2027, 1, rng.randint(5, 9)),
        )
        for index in range(row_count)
    ]


def format_row(row):
    return ["" if cell is None else str(cell)[: 5 if type(cell) is time else None] for cell in row]


ROWS = generate_rows()
TEXT_ROWS = [dict(zip(COLUMNS, format_row(row), strict=True)) for row in ROWS]


def execute_statements(url, *statements):
    engine = sql.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        for statement, *parameters in statements:
            connection.execute(sql.text(statement), *parameters)
    engine.dispose()


def create_sql_table(url, types, rows):
    definitions = ", ".join(map(" ".join, zip(COLUMNS, types, strict=True)))
    insertion = f"insert into places values ({', '.join(f':{name}' for name in COLUMNS)})"
    execute_statements(
        url,
        ["drop table if exists places"],
        [f"create table places ({definitions})"],
        [insertion, [dict(zip(COLUMNS, row, strict=True)) for row in rows]],
    )


@pytest.fixture(
    scope="module", params=["csv", "xlsx", "sqlite", "sqlite-text", "postgresql", "postgresql-text"]
)
def database(request, tmp_path_factory):
    kind, _, is_text = request.param.partition("-")
    source = tmp_path_factory.mktemp("database") / f"places.{kind}"
    if kind == "csv":
        with source.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([COLUMNS, *map(format_row, ROWS)])
    elif kind == "xlsx":
        workbook = pytest.importorskip("openpyxl").Workbook()
        for row in [COLUMNS, *ROWS]:
            workbook.active.append(row)
        workbook.save(source)
    else:
        url = f"sqlite:///{source}" if kind == "sqlite" else request.getfixturevalue(kind).url
        rows = map(format_row, ROWS) if is_text or kind == "sqlite" else ROWS
        create_sql_table(url, ["text"] * len(COLUMNS) if is_text else SQL_TYPES, rows)
        source = source if kind == "sqlite" else url
    with closing(Database(source)) as database:
        yield database


@pytest.fixture
def open_csv(tmp_path):
    def open_table(text, encoding="utf-8", **options):
        (tmp_path / "places.csv").write_text(text, encoding=encoding)
        return Database(tmp_path / "places.csv", **options)

    return open_table


def sample_values(rng):
    choices = {
        "city": ["león", "SAN JOSÉ", "o'fallon", "%", "except León", "except León|100%", "Oslo"],
        "price": ["20", "under 30", "at most 30", "over 45", "at least 45", "except 20", "cheap!"],
        "rating": ["4.3", "at most 4.3", "over 4.3", "under 4.3", "at least 4.3"],
        "opens": ["08:30", "before 09:00", "after 20:30", "22:00-03:00", "except 05:00-13:00"],
        "day": ["2027-01-06", "except 2027-01-06"],
    }
    return {
        name: rng.choice(choices[name]) for name in rng.sample(list(choices), rng.randint(1, 3))
    }


def filter_rows(values):
    return [
        row
        for row in TEXT_ROWS
        if all(satisfies_constraint(row[name], value) for name, value in values.items())
    ]


def test_find_rows_agrees_with_linear_scan(database):
    rng = random.Random(1)
    for _ in range(100):
        expected = filter_rows(values := sample_values(rng))
        rows, match_count = database.find_rows(values, limit=7)
        assert match_count == len(expected), values
        assert rows == [{name: row[name] for name in row if row[name]} for row in expected[:7]]


def test_find_nearest_rows_gives_up_only_necessary_values(database):
    rng = random.Random(2)
    for _ in range(30):
        values = sample_values(rng) | {"name": f"place {rng.randrange(len(ROWS))}"}
        nearest = database.find_nearest_rows(values)
        kept = {name: values[name] for name in values if name not in nearest.failed_attributes}
        assert {row["name"] for row in nearest.rows} <= {row["name"] for row in filter_rows(kept)}
        assert nearest.rows
        assert not any(filter_rows(kept | {name: values[name]}) for name in values.keys() - kept)


@pytest.mark.parametrize(("column", "parse"), [("price", Decimal), ("opens", str), ("day", str)])
@pytest.mark.parametrize("direction", ["lowest", "highest"])
def test_find_rows_sorts_with_empty_cells_last(database, column, parse, direction):
    cells = [row[column] for row in filter_rows({"city": "León"})]
    expected = sorted(filter(None, cells), key=parse, reverse=direction == "highest")
    expected += [None] * cells.count("")
    for limit in 3, len(ROWS):
        rows, _ = database.find_rows({"city": "león", column: direction}, limit)
        assert [row.get(column) for row in rows] == expected[:limit]


def test_call_without_match_names_failed_constraint_and_closest_number(database):
    lookup = database((), {"city": "león", "price": "under 8", "day": "dontcare", "seats": "2"})
    assert (lookup.results, lookup.context) == ([], {"matches": "none"})
    assert lookup.facts["failed_attributes"] == {"price": "under 8"}
    assert lookup.facts["nearest_rows"][0]["price"] == "10"


@pytest.mark.parametrize(
    "text", ["x' OR '1'='1", "'; drop table places; --", "_%", "a\0b", ":name"]
)
@pytest.mark.parametrize("max_cached_cells", [2, 1000])
def test_caller_text_is_only_data(database, monkeypatch, text, max_cached_cells):
    monkeypatch.setattr(sql_table, "MAX_CACHED_CELLS", max_cached_cells)
    with closing(pickle.loads(pickle.dumps(database))) as copy:
        assert all(copy.find_rows({column: text}) == ([], 0) for column in COLUMNS)
        assert copy.find_rows({"city": "león"})[1] == len(filter_rows({"city": "león"}))


def test_names_hold_only_text_cells(database):
    assert {name.upper() for name in database.names["City"]} == {"LEÓN", "SAN JOSÉ", "O'FALLON"}
    assert not database.names["price"]
    assert "seats" not in database.names


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("4.30", "4.3"),
        ("$1,200", "under 1500"),
        ("12,50 €", "12.5"),
        ("8:00 PM", "20:00"),
        ("yes", "True"),
        ("25/01/2027", "2027-01-25"),
        ("1/25/2027", "before 2027-01-26"),
        ("San  Jose\u0301", "san josé"),
        ("moderate", "under expensive"),
    ],
)
def test_find_rows_matches_other_spellings(open_csv, cell, value):
    assert open_csv(f"name;cell\nRoma;{cell}\nOslo;\n").find_rows({"cell": value})[1] == 1


def test_columns_match_by_normalized_name_or_mapping(open_csv):
    text = "Our places\n\nName;Price Range;Town\nRoma;cheap;León\nOslo;cheap;Soria\n"
    database = open_csv(text, "cp1252", columns={"city": "town"})
    rows, _ = database.find_rows({"price_range": "CHEAP", "City": "león"})
    assert rows == [{"Name": "Roma", "Price Range": "cheap", "city": "León"}]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "the table is empty"),
        ("name,city\n", {}, "a header but no rows"),
        ("Roma,12\nOslo,14\n", {}, "has no header; .* '12'"),
        ("name,name\nRoma,Oslo\n", {}, "two columns are named 'name'"),
        ("Price Range,price_range\na,b\n", {}, "duplicate columns 'Price Range' and 'price_range'"),
        ("name,city\nA,B\nC,D\nE,F,G\n", {}, "line 4: the row has more cells"),
        ("name,day\nRoma,01/02/2027\n", {}, "column 'day': .* the order of day and month"),
        ("name,town\nA,B\n", {"columns": {"city": "twon"}}, "no column 'twon'; .* 'town'"),
    ],
)
def test_bad_table_raises_error_with_file_and_cause(open_csv, text, options, message):
    with pytest.raises(InputError, match=rf"places\.csv.*{message}"):
        open_csv(text, **options)


@pytest.mark.parametrize("name", ["missing.csv", "missing.db"])
def test_missing_file_is_named_and_not_created(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}: No such file"):
        Database(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_several_sql_tables_require_choice(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "a.db")) as connection:
        connection.executescript("create table a (x); create view b as select 'Roma' as y")
    with pytest.raises(InputError, match="the tables are: a, b"):
        Database(path)
    with closing(Database(path, "B")) as database:
        assert database.find_rows({"y": "roma"}) == ([{"y": "Roma"}], 1)


def test_sql_source_sees_new_rows(tmp_path):
    create_sql_table(url := f"sqlite:///{tmp_path}/a.db", SQL_TYPES, map(format_row, ROWS))
    with closing(Database(url)) as database:
        assert database.find_rows({"city": "oslo"})[1] == 0
        execute_statements(url, ["insert into places (name, city) values ('New', 'Oslo')"])
        assert database.find_rows({"city": "oslo"})[0] == [{"name": "New", "city": "Oslo"}]


def test_unknown_value_rereads_sqlite_column_only_after_change(tmp_path):
    create_sql_table(url := f"sqlite:///{tmp_path}/a.db", SQL_TYPES, map(format_row, ROWS))
    statements = []
    with closing(Database(url)) as database:
        sql.event.listen(
            database._table._engine,
            "before_cursor_execute",
            lambda connection, cursor, statement, *_: statements.append(statement),
        )
        for city in "oslo", "bergen", "oslo":
            assert database.find_rows({"city": city})[1] == 0
        assert sum("DISTINCT" in statement for statement in statements) == 1
        database.close()  # a new connection has its own version counter
        execute_statements(url, ["insert into places (name, city) values ('New', 'Oslo')"])
        assert database.find_rows({"city": "oslo"})[1] == 1


def test_postgresql_errors_omit_password_and_restart_is_survived(postgresql):
    create_sql_table(postgresql.url, SQL_TYPES, ROWS)
    with pytest.raises(BackendError, match="password authentication failed") as raised:
        Database(postgresql.url.replace("s3cret", "wr0ng"))
    assert "wr0ng" not in str(raised.value)
    with closing(Database(postgresql.url)) as database:
        postgresql.stop()
        postgresql.start()
        assert database.find_rows({})[1] == len(ROWS)
        postgresql.stop()
        try:
            with pytest.raises(BackendError, match=f"{postgresql.port}.* cannot be read") as raised:
                database.find_rows({})
        finally:
            postgresql.start()
        assert "s3cret" not in f"{raised.value} {database!r}"
