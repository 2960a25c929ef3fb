import torch

from hf_slu.initialization.composed_embeddings import NgramEmbeddings, fold_embeddings
from hf_slu.loading import load_model


def test_folded_embeddings_equal_composed_embeddings(bilstm_model):
    model, tokenizer = load_model(bilstm_model)
    ids, names = torch.arange(len(tokenizer)).flip(0)[None], set(model.state_dict())
    plain = model.embeddings(ids)
    model.embeddings = NgramEmbeddings(
        model.embeddings, tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    )
    composed = model.embeddings(ids)
    fold_embeddings(model)
    assert set(model.state_dict()) == names
    assert not torch.allclose(composed, plain)
    torch.testing.assert_close(model.embeddings(ids), composed)
