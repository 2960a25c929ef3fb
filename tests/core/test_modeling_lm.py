import pytest
import torch

from hf_slu.core.modeling_lm import BOS_ID, EOS_ID, UNK_ID, LstmLanguageModel

# Token 4 is in both languages, 5 and 6 in the first, 7 in the second, and 8 in neither.
COUNTS = torch.tensor([[0, 0, 5, 5, 6, 2, 2, 0, 0], [0, 0, 10, 10, 4, 0, 0, 16, 0]])


@pytest.fixture
def model():
    torch.manual_seed(0)
    sizes = {"embedding_size": 8, "hidden_size": 6, "num_hidden_layers": 2}
    return LstmLanguageModel.from_counts(COUNTS, languages=["a", "b"], **sizes).eval()


def run_model(model, tokens, language=0):
    return model(torch.tensor([[BOS_ID, *tokens, EOS_ID]]), language_ids=torch.tensor([language]))


@pytest.mark.parametrize(("language", "tokens"), [(0, [UNK_ID, 4, 5, 6]), (1, [UNK_ID, 4, 7])])
def test_next_token_probabilities_sum_to_1(model, language, tokens):
    """Next-token probabilities sum to 1 only if they all come from the same state."""
    forward = [run_model(model, [4, token, 4, token], language).forward_losses[0, 1] for token in tokens]
    forward.append(run_model(model, [4], language).forward_losses[0, 1])
    backward = [run_model(model, [token, 4, token, 4], language).backward_losses[0, 3] for token in tokens]
    backward.append(run_model(model, [4], language).backward_losses[0, 0])
    for losses in (forward, backward):
        assert torch.stack(losses).neg().exp().sum().item() == pytest.approx(1, abs=1e-6)


def test_each_direction_reads_only_its_context(model):
    first, second = run_model(model, [4, 5, 4]), run_model(model, [4, 6, 4])
    changed = [
        (first[name] != second[name]).any(2)[0].tolist() for name in ("forward_states", "backward_states")
    ]
    assert changed == [[False, False, True, True, True], [True, True, True, False, False]]


def test_losses_are_independent_of_padding(model):
    input_ids = torch.tensor([[BOS_ID, 4, 5, 6, EOS_ID], [BOS_ID, 7, EOS_ID, 0, 0]])
    together, alone = model(input_ids, (input_ids > 0).long(), torch.tensor([0, 1])), run_model(model, [7], 1)
    for name in ("forward_losses", "backward_losses"):
        torch.testing.assert_close(together[name][1], torch.cat([alone[name][0], torch.zeros(2)]))


def test_languages_share_only_start_and_end_embeddings(model):
    def get_updated_rows(tokens, language):
        model.zero_grad()
        run_model(model, tokens, language).loss.backward()
        return set(model.embeddings.weight.grad.any(1).nonzero()[:, 0].tolist())

    first, second = get_updated_rows([4, 5], 0), get_updated_rows([4, 7], 1)
    assert len(first & second) == 3
    assert [len(first - second), len(second - first)] == model.config.language_sizes == [4, 3]


def test_merged_embeddings_are_weighted_by_frequency(model):
    first, second = model.embeddings(model.rows).detach()
    merged = model.merge_embeddings([0, 1])
    # Token 4 is 30% of the first text and 10% of the second.
    torch.testing.assert_close(merged[4], 0.75 * first[4] + 0.25 * second[4])
    torch.testing.assert_close(merged[[5, 7]], torch.stack([first[5], second[7]]))
    torch.testing.assert_close(model.merge_embeddings([0])[7], first[UNK_ID])


def test_sampled_softmax_estimates_exact_loss():
    torch.manual_seed(0)
    counts = (1e6 / torch.arange(1, 100_001)).long()[None]
    sizes = {"embedding_size": 8, "hidden_size": 8, "dropout": 0}
    model = LstmLanguageModel.from_counts(counts, languages=["a"], **sizes)
    input_ids = torch.tensor([[BOS_ID, 10, 99_999, 500, EOS_ID]])
    sampled = model(input_ids).loss
    sampled.backward()
    assert model.output_bias.grad.count_nonzero() < 2 * model.config.softmax_samples
    assert sampled.item() == pytest.approx(model.eval()(input_ids).loss.item(), abs=0.2)


def test_multilingual_model_requires_language_ids(model):
    with pytest.raises(ValueError, match="language_ids"):
        model(torch.tensor([[BOS_ID, EOS_ID]]))
