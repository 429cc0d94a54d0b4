import pytest

from dihana_dm import (
    Answer,
    Dialog,
    DialogManager,
    DomainBackends,
    Turn,
    UserTurn,
    read_task,
    simulate,
    write_task,
)
from dihana_dm.errors import InputError
from dihana_dm.training.task_inference import infer_task


def build_dialog(*pairs):
    return Dialog(tuple(Turn(UserTurn.from_notation(user), Answer(text)) for user, text in pairs))


def test_read_task_qualifies_names_and_survives_writing(task_path, tmp_path):
    task = read_task(task_path)
    assert task.concepts["restaurant.book"] == (
        ("restaurant.name",),
        ("restaurant.day",),
        ("people",),
    )
    assert task.transactions["taxi.book"].optional == ("people",)
    assert task.domains["hotel"].carry_over["hotel.day"] == ("restaurant.day",)
    write_task(task, tmp_path / "copy.toml")
    assert read_task(tmp_path / "copy.toml") == task


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [
        (
            'area = "restaurant.area"',
            'area = "restaurant.aera"',
            "domains.hotel: unknown attribute",
        ),
        ('default_concept = "book"', "defualt = 1", "domains.taxi: .*defualt"),
        ('find = ["area"]', 'find = ["food"]', "line 14: .*unknown attribute 'hotel.food'"),
        ("[domains.hotel]", "[domains.bus]\n[domains.hotel]", "needs a concept or an attribute"),
    ],
)
def test_read_task_names_invalid_domain_setting(task_path, old_text, new_text, message):
    task_path.write_text(task_path.read_text().replace(old_text, new_text))
    with pytest.raises(InputError, match=message):
        read_task(task_path)


def test_fit_infers_domains_and_carry_over():
    dialogs = [
        build_dialog(
            (f"(hotel.find)(hotel.name=H{number})(hotel.stars=3)", "(Answer:hotel.find:Nil)"),
            (f"(taxi.book)(taxi.to=H{number})(taxi.seats={number})", "(Answer:taxi.book:Nil)"),
        )
        for number in range(6)
    ]
    domains = DialogManager(policy="nb").fit(dialogs).task.domains
    assert domains["hotel"] == ("hotel.find", {})
    assert domains["taxi"] == ("taxi.book", {"taxi.to": ("hotel.name",)})


def test_infer_task_ignores_prefixes_within_one_query():
    dialog = build_dialog(("(from.time)(from.city=A)(to.time)(to.city=B)", "(Answer:Nil:Nil)"))
    assert infer_task([dialog]).domains == {}


def test_simulate_wizard_succeeds_across_domains(manager):
    simulation = simulate(manager, calls=60, error_rates=[0], keep_calls=True)
    assert simulation.runs[0].success == 100
    names_by_call = (
        [name for turn in dialog.turns for name in turn.user.concepts]
        for dialog in simulation.corpus
    )
    assert sum(len(set(map(manager.task.find_domain, names))) > 1 for names in names_by_call) >= 10


def test_fit_induces_response_with_qualified_name_that_is_no_attribute():
    dialogs = [
        Dialog(
            tuple(
                Turn(
                    UserTurn([f"{domain}.price"]),
                    Answer(f"(Answer:{domain}.price:{domain}.price)"),
                    answer_text=f"The {domain} costs {price} pounds.",
                    answer_values={f"{domain}.price": str(price)},
                )
                for domain in ("hotel", "taxi")
            )
        )
        for price in range(20, 26)
    ]
    backend = DomainBackends({"taxi": lambda concepts, values: ([{"taxi.price": "7"}], {})})
    manager = DialogManager(policy="nb", nlu=False, backend=backend).fit(dialogs)
    assert manager.start().respond("(taxi.price)").text == "The taxi costs 7 pounds."
