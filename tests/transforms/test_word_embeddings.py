import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel

from hf_slu.transforms.lexicon.word_embeddings import embed_sequences


@pytest.mark.parametrize("model_type", ["bert", "xlm-roberta", "mpnet"])
def test_embeddings_match_encoder_and_are_batch_invariant(model_type):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = AutoConfig.for_model(model_type, vocab_size=200, initializer_range=0.1, **sizes)
    encoder = AutoModel.from_config(config).eval()
    # XLM-R's padding id is 1, so token 5 must not get that index in the reduced table.
    input_ids = [[2, 5, 190], [2, 77, 5, 190], [2, 120, 190], [2, 9, 31, 64, 190]]
    with torch.no_grad():
        outputs = torch.cat([encoder(torch.tensor([ids])).pooler_output for ids in input_ids])
    expected = torch.nn.functional.normalize(outputs).numpy()
    embeddings = embed_sequences(encoder, input_ids)
    assert np.linalg.norm(embeddings - expected, axis=1).max() < 0.05
    assert np.linalg.norm(expected[0] - expected[2]) > 0.1
    np.testing.assert_allclose(embed_sequences(encoder, input_ids[:1])[0], embeddings[0], atol=1e-3)
