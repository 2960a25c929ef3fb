from tokenizers import Tokenizer, models, normalizers
from transformers import AutoModel, AutoTokenizer, BertConfig, BertTokenizer

import hf_slu
from hf_slu.core.truecasing import lowercase_proper_nouns

TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "London", "Play", "play", "Selena", "NASA", "Am"]
TOKENS += ["Γιάννης", "İzmir"]
TOKENS += [f"filler{index}" for index in range(10)] + ["london"]
IDS = {token: index for index, token in enumerate(TOKENS)}


def test_saved_tokenizer_maps_lowercase_text_to_proper_nouns(tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    AutoModel.from_config(BertConfig(vocab_size=len(IDS), **sizes)).save_pretrained(tmp_path / "encoder")
    BertTokenizer(vocab=IDS, do_lower_case=False).save_pretrained(tmp_path / "encoder")
    _, tokenizer = hf_slu.BertForJointIntentSlot.from_encoder(tmp_path / "encoder", intents=["a"])
    tokenizer.save_pretrained(tmp_path / "saved")
    saved = AutoTokenizer.from_pretrained(tmp_path / "saved")
    expected = ["[CLS]", "play", "Selena", "London", "[UNK]", "[UNK]", "Γιάννης", "İzmir", "[SEP]"]
    for text in ("play selena london nasa am γιάννης İzmir", "Play SELENA London NASA Am ΓΙΆΝΝΗΣ İzmir"):
        assert [TOKENS[index] for index in saved(text)["input_ids"]] == expected
    assert sorted(saved.get_vocab().values()) == list(range(len(TOKENS)))


def test_added_tokens_keep_their_ids():
    tokenizer = Tokenizer(models.WordPiece(IDS, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.add_tokens(["Selena", "london", "Γιάννης", "İzmir"])
    lowercase_proper_nouns(tokenizer)
    assert tokenizer.get_vocab(with_added_tokens=False) == IDS
