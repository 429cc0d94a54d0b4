import platform
import sys

import pytest

from dihana_dm.errors import MissingExtraError, import_optional


@pytest.mark.parametrize(
    ("system", "machine", "python_version", "expected_problem"),
    [
        ("Linux", "x86_64", "3.14", "is not installed on Linux x86_64 with Python 3.14: run"),
        ("Linux", "x86_64", "3.15", "has no wheel for Linux x86_64 with Python 3.15: on Linux"),
        ("Darwin", "arm64", "3.14", "has no wheel for Darwin arm64 with Python 3.14: on Linux"),
    ],
)
def test_import_optional_names_platform_when_pynini_is_missing(
    monkeypatch, system, machine, python_version, expected_problem
):
    monkeypatch.setitem(sys.modules, "pynini", None)
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "python_version", lambda: f"{python_version}.1")
    with pytest.raises(MissingExtraError) as raised:
        import_optional("pynini", "fst")
    [message] = str(raised.value).splitlines()
    assert message.startswith(f"this needs pynini, which {expected_problem}")
    assert 'pip install ".[fst]"' in message
