import torch

from hf_slu.core.modeling_bilstm import pool_word_embeddings


def test_pool_word_embeddings_averages_subwords():
    embeddings = torch.tensor([[1.0, 2, 4, 7, 9], [1, 5, 9, 99, 99], [1, 9, 99, 99, 99]]).unsqueeze(2)
    mask = (embeddings[..., 0] < 99).long()
    means, mask, word_indices = pool_word_embeddings(
        embeddings, mask, torch.tensor([[1, 3], [1, -1], [-1, -1]])
    )
    assert means[..., 0].tolist() == [[1, 3, 7, 9], [1, 5, 9, 0], [1, 9, 0, 0]]
    assert (mask.sum(1).tolist(), word_indices.tolist()) == ([4, 3, 2], [[1, 2], [1, -1], [-1, -1]])
