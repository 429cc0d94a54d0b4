import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dihana_dm import DialogManager, DihanaError
from dihana_dm.nlu.grammar.compiler import compile_rule
from dihana_dm.nlu.grammar.parser import Grammar
from dihana_dm.nlu.grammar.srgs import read_srgs
from dihana_dm.nlu.tokens import find_tokens

pynini = pytest.importorskip("pynini")


def write(folder, body, more="", attributes="", name="g.grxml"):
    path = folder / name
    path.write_text(
        f'<grammar root="r" {attributes}>\n<rule id="r">{body}</rule>\n{more}</grammar>', "utf-8"
    )
    return path


def compiled(path, names=None):
    data = read_srgs(path)
    networks = {name: compile_rule(tree) for name, tree in data["rules"].items()}
    return Grammar(data["root"], networks, names)


def values(path, text, names=None):
    return [phrase.value for phrase in compiled(path, names).find_matches(find_tokens(text))]


def repeated(part, bounds):
    least, most = bounds
    fst = (
        pynini.closure(part[1], least, most)
        if most
        else part[1] ** least + part[1].star
        if least
        else part[1].star
    )
    return f'<item repeat="{least}-{most or ""}">{part[0]}</item>', fst


# Each expression as SRGS, and as an automaton built with pynini's own operators.
EXPRESSIONS = st.recursive(
    st.sampled_from("ab").map(lambda word: (f" {word} ", pynini.accep(word))),
    lambda parts: st.one_of(
        st.builds(lambda x, y: (x[0] + y[0], x[1] + y[1]), parts, parts),
        st.builds(
            lambda x, y: (f"<one-of><item>{x[0]}</item><item>{y[0]}</item></one-of>", x[1] | y[1]),
            parts,
            parts,
        ),
        st.builds(repeated, parts, st.sampled_from([(0, 1), (0, None), (1, None), (2, 3)])),
    ),
    max_leaves=6,
)


@settings(max_examples=60)
@given(EXPRESSIONS, EXPRESSIONS)
def test_accepts_what_pynini_accepts(tmp_path_factory, head, tail):
    path = write(
        tmp_path_factory.mktemp("g"),
        f'<ruleref uri="#h"/>{tail[0]}',
        f'<rule id="h">{head[0]}</rule>',
    )
    grammar, oracle = compiled(path), head[1] + tail[1]
    for size in range(1, 5):
        for words in itertools.product("ab", repeat=size):
            whole = [
                phrase[:2] for phrase in grammar.find_matches(find_tokens(" ".join(words)))
            ] == [(0, size)]
            assert whole == bool(pynini.compose("".join(words), oracle).num_states())


def test_values_follow_sisr(tmp_path):
    more = """<rule id="city">
        <one-of><item>Málaga</item><item>"San Sebastián"</item></one-of></rule>
        <rule id="n">twenty <tag>out = 20</tag> <ruleref uri="builtin:digits?min=1;max=9"/>
            <tag>out = out + rules.digits</tag></rule>"""
    body = """<one-of><item>to <ruleref uri="#city"/>
            <tag>out.To = rules.city; out['a;b'] = true</tag></item>
        <item><ruleref uri="#n"/></item></one-of>"""
    found = values(
        write(tmp_path, body, more), "TO malaga, um, twenty 3, twenty 30 to san sebastian"
    )
    assert found == [{"To": "Málaga", "a;b": True}, 23, {"To": "San Sebastián", "a;b": True}]


def test_literal_tags_other_files_and_backend_names(tmp_path):
    write(
        tmp_path,
        "big apple<tag>NYC</tag>",
        attributes='tag-format="semantics/1.0-literals"',
        name="c.grxml",
    )
    body = """<one-of><item><ruleref uri="c.grxml"/></item>
        <item><ruleref uri="backend:x"/></item></one-of>"""
    names = {"x": {"St. Louis": "STL"}}
    assert values(write(tmp_path, body), "big apple or st louis", names) == ["NYC", "STL"]


def test_longest_then_heaviest(tmp_path):
    items = [("a", 1, 1), ("a", 5, 2), ("a b", 0.1, 3), ("b c d", 1, 4)]
    body = "".join(f'<item weight="{w}">{text}<tag>out = {n}</tag></item>' for text, w, n in items)
    path = write(tmp_path, f"<one-of>{body}</one-of>")
    assert [values(path, text) for text in ("a", "a b", "a b c d")] == [[2], [3], [2, 4]]


def test_null_void_anchors_and_empty_loops(tmp_path):
    body = """<one-of><item><ruleref uri="builtin:start"/>a<ruleref special="NULL"/></item>
        <item>b<ruleref special="VOID"/></item><item>c<ruleref uri="builtin:end"/></item>
        <item>d<item repeat="0-" weight="2"><item weight="3"/></item></item></one-of>"""
    assert values(write(tmp_path, body), "a c b a d c") == ["a", "d", "c"]


@pytest.mark.parametrize(
    ("body", "more", "attributes", "cause"),
    [
        ('<ruleref special="GARBAGE"/>', "", "", 'line 2: special="GARBAGE"'),
        ("a", '<lexicon uri="x"/>', "", "line 3: <lexicon>"),
        ("a", "<tag>var x;</tag>", "", "<tag> is not supported outside"),
        ("a", "", 'mode="dtmf"', 'mode="dtmf"'),
        ("a", "", 'xml:base="x"', "xml:base"),
        ("a", "", 'tag-format="swi-semantics/1.0"', "swi-semantics"),
        ('<ruleref uri="http://example.org/g.grxml"/>', "", "", "example.org"),
        ('<ruleref uri="builtin:grammar/date"/>', "", "", "builtin:grammar/date"),
        ('<ruleref uri="builtin:date"/>', "", 'xml:lang="fr"', "xml:lang to be en or es, got 'fr'"),
        ('<ruleref uri="#s"/>', "", "", "line 2: there is no rule 's'"),
        ('<ruleref uri="x.grxml"/>', "", "", "no file x.grxml"),
        ('<ruleref uri="#s"/>', '<rule id="s">a <ruleref uri="#r"/></rule>', "", "recursive"),
        ("a<tag>if (x) out = 1</tag>", "", "", r"script `if \(x\) out = 1`"),
        ("a<tag>out = rules.x</tag>", "", "", "never refers to 'x'"),
        ('<item repeat="many">a</item>', "", "", "repeat"),
        ('<item repeat="0-51">a</item>', "", "", "50 at most"),
        ('<item repeat="50">' * 5 + "a" + "</item>" * 5, "", "", "unrolls"),
        ('<item weight="0">a</item>', "", "", "weight"),
        ('<item repeats="2">a</item>', "", "", "attribute repeats"),
        ("<one-of>a</one-of>", "", "", "<one-of> holds"),
        ("a", '<rule id="r">b</rule>', "", "id of its own"),
        ("<item>", "", "", "not well-formed"),
    ],
)
def test_refusals_name_their_cause(tmp_path, body, more, attributes, cause):
    with pytest.raises(DihanaError, match=rf"g\.grxml.*{cause}"):
        read_srgs(write(tmp_path, body, more, attributes))


def test_the_abnf_form_is_refused_by_name(tmp_path):
    (tmp_path / "g.gram").write_text("#ABNF 1.0;\n$r = a;")
    with pytest.raises(DihanaError, match="ABNF"):
        read_srgs(tmp_path / "g.gram")


@pytest.mark.parametrize(
    ("tag", "cause"),
    [
        ("out.Destiantion = 'x'", r"'Destiantion'.*'Destination'"),
        ("out.Destination = true", "Destination is an attribute"),
        ("out.Price = 'x'", "Price is a concept"),
    ],
)
def test_tags_must_fit_the_task_when_the_manager_is_built(tmp_path, tag, cause):
    with pytest.raises(DihanaError, match=cause):
        DialogManager("dihana", "wizard", grammar=write(tmp_path, f"a<tag>{tag}</tag>"))
