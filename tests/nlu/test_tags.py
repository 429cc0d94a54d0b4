import json
import shutil
import subprocess

import pytest

from dihana_dm.nlu.grammar.tags import evaluate_tag, parse_tag

# Each script, and the value of `out` that ECMAScript gives it when `rules.city` is "Soria".
SCRIPTS = {
    r'out = "Le\u00f3n"': "León",
    r"out = 'l\'a\x41\t\\\q'": "l'aA\t\\q",
    r'out = "\ud83d\ude00"': "😀",
    'out = 1 + 2 + "a"': "3a",
    'out = "a" + 1 + 2': "a12",
    "out = true + null + 1": 2,
    'out = "" + null + true + {}': "nulltrue[object Object]",
    "out = rules.city + rules.skipped": "Soriaundefined",
    'out = rules.skipped + 1 + ""': "NaN",
    "out.To = rules.city; out.From = rules.skipped": {"To": "Soria"},
}


@pytest.mark.parametrize(("script", "expected"), SCRIPTS.items())
def test_evaluate_tag_follows_ecmascript(script, expected):
    assert evaluate_tag(parse_tag(script), {}, {"city": "Soria"}) == expected


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_expected_values_match_node():
    calls = (f"(() => {{ let out = {{}}; {script}; return out }})()" for script in SCRIPTS)
    program = f'const rules = {{city: "Soria"}}; console.log(JSON.stringify([{",".join(calls)}]))'
    output = subprocess.run(["node", "-e", program], capture_output=True, check=True).stdout
    assert json.loads(output) == list(SCRIPTS.values())


@pytest.mark.parametrize(
    "script", [r'out = "\u12"', r'out = "\101"', r'out = "\ud83d"', "out = 010", "out = 1 +"]
)
def test_parse_tag_rejects_unsupported_literal(script):
    with pytest.raises(ValueError, match="out = "):
        parse_tag(script)
