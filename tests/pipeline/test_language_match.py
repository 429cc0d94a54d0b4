import pytest

from dihana_dm import DialogManager, read_corpus


@pytest.fixture(scope="module")
def spanish_manager(shared):
    return DialogManager("dihana").fit(read_corpus(shared / "bench" / "dihana-train.jsonl")[:120])


def test_policy_of_spanish_logs_accepts_english_request(spanish_manager):
    call = spanish_manager.with_language("en").start()
    decision = call.hear("how much is a ticket to Granada please")
    assert (
        spanish_manager.task.get_values(call.state.situation.register)["Destination"] == "Granada"
    )
    assert "Not-Understood" not in decision.answer


def test_detector_still_applies_in_language_of_logs(spanish_manager):
    call = spanish_manager.start()
    call.hear("enciende las luces del salón y pon música relajante ahora mismo")
    assert call.state.situation.after_out_of_domain or call.state.situation.event == "out-of-domain"


@pytest.mark.parametrize(("language", "is_out_of_domain"), [("es", True), ("en", False)])
def test_loaded_model_compares_languages_without_loading_nlu(
    spanish_manager, tmp_path, language, is_out_of_domain
):
    spanish_manager.save(tmp_path / "model.dm")
    manager = DialogManager.load(tmp_path / "model.dm", language=language)
    manager.pipeline.language.load_nlu = lambda: pytest.fail("the NLU was loaded")
    turn = {"text": "how much is a ticket to Granada please", "concepts": ["Price"]}
    assert (manager.start().respond(turn).event == "out-of-domain") == is_out_of_domain
