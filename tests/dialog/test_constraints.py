import pytest
from hypothesis import given
from hypothesis import strategies as st

from dihana_dm.dialog.constraints import is_constraint, negate_value, satisfies_constraint


@pytest.mark.parametrize(
    ("candidate", "constraint", "expected"),
    [
        ("ave", "except AVE|Talgo", False),
        ("Alvia", "except AVE|Talgo", True),
        ("9:30", "before 10:00", True),
        ("10:00", "after 10:00", True),
        ("01:00", "20:00-03:00", True),
        ("12:00", "except 05:00-13:00", False),
        ("49.99", "under 50", True),
        ("cheap", "under 50", False),
        ("NaN", "under 50", False),
    ],
)
def test_satisfies_constraint_handles_each_form(candidate, constraint, expected):
    assert is_constraint(constraint)
    assert satisfies_constraint(candidate, constraint) is expected


@given(
    st.integers(0, 9),
    st.sampled_from(["", "under ", "over ", "at most ", "at least "]),
    st.integers(0, 9),
)
def test_negate_value_gives_complement(candidate, prefix, number):
    constraint = f"{prefix}{number}"
    assert satisfies_constraint(str(candidate), negate_value(constraint)) != satisfies_constraint(
        str(candidate), constraint
    )


def test_is_constraint_rejects_plain_values():
    assert not any(map(is_constraint, ["AVE", "16:00", "under the sea", "2027-01-06"]))
