import pytest

from hf_slu.data import read_records, to_dataset
from hf_slu.training.sampling import MixtureComponent, MixtureDataset, MixtureSampler


@pytest.mark.parametrize("batch_size", [None, 4])
def test_epoch_has_each_record_once_with_new_augmentation(english, batch_size):
    data = to_dataset(read_records(english))
    rows = MixtureDataset(
        [
            MixtureComponent(
                data, len(data), lambda record, rng: {"text": record["text"], "noise": rng.random()}
            )
        ],
        seed=0,
    )
    first, again, second = (
        rows.__getitems__(list(MixtureSampler(rows, lambda n=n: n, batch_size))) for n in (0, 0, 1)
    )
    assert first == again
    assert sorted(example["text"] for example in second) == sorted(data["text"])
    assert not {example["noise"] for example in first} & {example["noise"] for example in second}


def test_batches_are_grouped_by_augmented_length(english):
    data = to_dataset(read_records(english))
    component = MixtureComponent(data, 64, lambda record, rng: {"text": "word " * rng.randrange(2)})
    dataset = MixtureDataset([component], seed=0)
    texts = [dataset[key]["text"] for key in MixtureSampler(dataset, lambda: 0, 8)]
    assert sum(len(set(texts[start : start + 8])) > 1 for start in range(0, 64, 8)) <= 1
