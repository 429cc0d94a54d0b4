import pytest

from dihana_dm.dialog.turn import Value
from dihana_dm.utils.records import get_constructor


def test_get_constructor_accepts_arguments_of_class():
    create_value = get_constructor(Value)
    assert type(create_value("Vigo")) is Value
    assert create_value("Vigo") == ("Vigo", 1.0)
    assert create_value(confidence=0.5, value="Vigo") == ("Vigo", 0.5)
    with pytest.raises(TypeError):
        create_value()
