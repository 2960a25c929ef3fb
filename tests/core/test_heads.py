import torch

import hf_slu

LABELS = {"intents": ["a", "b"], "slot_labels": ["x"]}


def test_words_that_share_token_continue_its_slot(tiny_encoder):
    model, _ = hf_slu.BertForJointIntentSlot.from_encoder(tiny_encoder, **LABELS)
    heads = model.heads.eval()
    heads.slot[-1].weight.data.zero_()
    heads.slot[-1].bias.data = torch.tensor([0.0, 9, -9])
    heads.crf.transitions.data[1, 1] = -1
    logits = heads(torch.zeros(1, 4, heads.input_size), torch.ones(1, 4), torch.tensor([[1, 1, 1, 2]]))
    assert heads.decode(logits)[2].tolist() == [[1, 2, 2, 1]]
