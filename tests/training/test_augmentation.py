from hf_slu.data import DataOptions, read_records
from hf_slu.training.arguments import AugmentationArguments, DataArguments
from hf_slu.training.augmentation import build_mixture
from hf_slu.training.corpus import load_corpus
from hf_slu.training.sampling import MixtureDataset


def test_reorder_changes_only_train_records(english):
    corpus = load_corpus(DataArguments(train_data=[english], eval_data=[english]), DataOptions())
    [component] = build_mixture(corpus, AugmentationArguments(reorder="slots", augment=False), False)
    assert all(slots[0]["start"] == 0 for slots in component.dataset["slots"] if slots)
    assert [list(dataset) for dataset in corpus.validation.values()] == [list(read_records(english))]


def test_list_values_replace_tagged_values(english, tmp_path):
    (tmp_path / "values.json").write_text('{"time": {"Dusk": ["sundown"]}}')
    corpus = load_corpus(
        DataArguments(train_data=[english], slot_values=tmp_path / "values.json"), DataOptions()
    )
    dataset = MixtureDataset(build_mixture(corpus, AugmentationArguments(), False), seed=0)
    slots = [
        slot for example in dataset.__getitems__(range(len(dataset))) for slot in example.get("slots", ())
    ]
    assert {slot["label"] for slot in slots if slot["value"] == "sundown"} == {"time"}
