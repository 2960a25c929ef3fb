import pytest
import torch
import transformers
from transformers import AutoModel

from hf_slu.core.packed_encoder import encode_packed

SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}


@pytest.mark.parametrize("model_type", ["bert", "xlm-roberta", "roberta", "camembert"])
def test_encode_packed_matches_encoder(model_type):
    encoder = AutoModel.from_config(
        transformers.AutoConfig.for_model(model_type, vocab_size=20, **SIZES)
    ).eval()
    mask = (torch.arange(6) < torch.tensor([[6], [2], [4]])).long()
    ids = torch.randint(3, 20, (3, 6)).masked_fill(mask == 0, encoder.config.pad_token_id)
    expected = encoder(ids, attention_mask=mask).last_hidden_state * mask[..., None]
    torch.testing.assert_close(encode_packed(encoder, ids, mask), expected)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(encode_packed(encoder, ids, mask), expected, rtol=0, atol=0.02)
