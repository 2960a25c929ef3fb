import json

from hf_slu.cli import main

TRAIN = (
    "text,intent\n" + "play [jazz](genre),play\n" * 5 + "stop,stop\nStop,pause\nplay [mad](artist)onna,Play\n"
)
TEST = "text,intent\nplay [jazz](genre),play\ngo to [pune](city),go\n"


def test_inspect_reports_every_finding_type(save, capsys):
    test, train = str(save("held_out.csv", TEST)), str(save("train.csv", TRAIN))
    assert main(["inspect", test, train, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report[train]["rows"], report[train]["slots"], report[test]["rows"]) == (8, 6, 2)
    assert report[train]["rare_labels"]["intents"] == {"stop": 1, "pause": 1, "Play": 1}
    assert report[train]["texts_with_two_labellings"] == {"count": 1, "examples": ["stop"]}
    assert report[train]["slots_that_cut_a_word"] == {"count": 1, "examples": ["play [mad]onna"]}
    assert report[train]["labels_that_look_alike"]["examples"] == ["Play / play"]
    assert (report[train]["texts_in_train"]["count"], report[test]["texts_in_train"]["count"]) == (0, 1)
    assert report[train]["duplicate_texts"] == {"count": 5, "examples": ["play jazz", "stop"]}
    missing = report[test]["labels_missing_from_train"]
    assert missing == {"domains": {}, "intents": {"go": 1}, "slot_labels": {"city": 1}}


def test_inspect_treats_first_file_as_train(save, capsys):
    assert main(["inspect", str(save("a.csv", TRAIN)), str(save("b.csv", TEST))]) == 0
    second = capsys.readouterr().out.split("\n\n")[-1]
    assert "Intents missing from train: go (1)" in second
    assert "Rows whose text also occurs in train: 1" in second


def test_inspect_ignores_outer_punctuation_as_holdout_does(save, capsys):
    train = str(save("train.csv", "text,intent\nstop,stop\nStop!,pause\nरुको,stop\n"))
    test = str(save("test.csv", "text,intent\nरुको।,stop\n"))
    assert main(["inspect", train, test, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    for key in ("duplicate_texts", "texts_with_two_labellings"):
        assert report[train][key] == {"count": 1, "examples": ["stop"]}
    assert report[test]["texts_in_train"] == {"count": 1, "examples": ["रुको।"]}
