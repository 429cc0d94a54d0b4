import json
import sys
import tarfile

import make_splits
import pytest

from dihana_dm import read_corpus


def run_main(monkeypatch, directory):
    monkeypatch.setattr(sys, "argv", ["make_splits.py", str(directory)])
    make_splits.main()


def read_archive(path):
    with tarfile.open(path) as archive:
        return {name: json.load(archive.extractfile(name)) for name in archive.getnames()}


def test_make_splits_holds_out_every_fifth_dialog(shared, tmp_path, monkeypatch, capsys):
    (tmp_path / make_splits.SGD_DIRECTORY).mkdir()
    (tmp_path / make_splits.SGD_DIRECTORY / "test").symlink_to(shared / "sgd")
    run_main(monkeypatch, tmp_path)
    train, test = (
        make_splits.read_split(tmp_path / "splits", "Trains_1", part) for part in ("train", "test")
    )
    whole = read_corpus(shared / "sgd", service="Trains_1")
    assert (len(train), len(test), test.task) == (67, 17, whole.task)
    assert list(test) == list(whole[::5])
    assert list(train) == [dialog for dialog in whole if dialog not in test]
    assert "dihana: skipped" in capsys.readouterr().out


def test_service_split_equals_an_independent_one(shared, tmp_path):
    expected = {
        part: read_archive(shared / f"sgd-services/RentalCars_1-{part}.tar.xz")
        for part in ("train", "test")
    }
    dialogs = [dialog for files in expected.values() for dialog in files["dialogues_001.json"]]
    dialogs.sort(key=lambda dialog: dialog["dialogue_id"])
    dialogs.insert(1, dialogs[0] | {"services": ["RentalCars_1", "Homes_1"]})
    (tmp_path / "dialogues_023.json").write_text(json.dumps(dialogs))
    schema = [{"service_name": "Homes_1"}, *expected["test"]["schema.json"]]
    (tmp_path / "schema.json").write_text(json.dumps(schema))
    make_splits.split_services(tmp_path, ["RentalCars_1"], tmp_path)
    for part, files in expected.items():
        assert read_archive(tmp_path / f"RentalCars_1-{part}.tar.xz") == files


def test_dstc2_split_keeps_the_listed_calls_without_annotations(shared, tmp_path, monkeypatch):
    download = tmp_path / "dstc2_traindev"
    with tarfile.open(shared / "dstc2/calls.tar.gz") as archive:
        members = [member for member in archive if member.isfile()][:14]
        archive.extractall(download, members)
    names = sorted(str(path.relative_to(download / "data")) for path in download.glob("data/*/*"))
    with pytest.raises(SystemExit, match=r"dstc2_train\.flist"):
        run_main(monkeypatch, tmp_path)
    (download / "scripts/config").mkdir(parents=True)
    (download / "scripts/config/dstc2_train.flist").write_text("\n".join(names[1:]))
    run_main(monkeypatch, tmp_path)
    whole, test = (
        read_corpus(tmp_path / f"splits/dstc2-{part}.jsonl") for part in ("annotated", "test")
    )
    ids = [name.partition("/")[2] for name in names]
    assert [dialog.id for dialog in whole] == ids[1:]
    assert [dialog.id for dialog in test] == [ids[1], ids[6]]
    assert any(turn.user.hypotheses and turn.state for turn in whole.turns())
    assert not any(turn.user.hypotheses or turn.state for turn in test.turns())
