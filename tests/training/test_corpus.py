from transformers import AutoModel

import hf_slu
from hf_slu.data import write_records


def test_holdout_keeps_one_record_of_each_label(train_options, tmp_path):
    write_records(
        [{"text": f"request {n}", "intent": f"intent {n // 2}"} for n in range(60)], tmp_path / "rare.jsonl"
    )
    hf_slu.train(**train_options | {"train_data": tmp_path / "rare.jsonl"}, holdout=0.9)
    assert len(AutoModel.from_pretrained(train_options["output_dir"]).config.intents) == 30


def test_label_config_warns_of_slots_inside_words(caplog):
    hf_slu.label_config(
        [
            {
                "text": "jazzy",
                "intent": "play",
                "slots": [{"label": "genre", "start": 0, "end": 4, "value": "jazz"}],
            }
        ]
    )
    assert "1 slots start or end inside a word" in caplog.text


def test_label_config_warns_of_similar_labels_and_shared_intents(caplog):
    pairs = [("music", "play"), ("music", "Play"), ("alarm", "query"), ("email", "query")]
    hf_slu.label_config(
        {"text": "a", "domain": domain, "intent": intent, "slots": []} for domain, intent in pairs
    )
    assert "['Play', 'play']" in caplog.text
    assert "'query' occurs in several domains, and is learned as one: alarm, email" in caplog.text
