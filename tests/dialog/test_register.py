from hypothesis import given
from hypothesis import strategies as st

from dihana_dm.dialog.register import Register


@given(st.text("012", max_size=80))
def test_code_has_one_digit_per_field(expected):
    confidences = {"1": 0.9, "2": 0.1}
    updates = [
        (index, "value", confidences[digit]) for index, digit in enumerate(expected) if digit != "0"
    ]
    register = Register.create_empty(len(expected)).update_fields(updates, threshold=0.5)
    assert register.code == expected
