import numpy as np
import onnxruntime
import pytest
import torch
from onnx import TensorProto

from hf_slu.core.crf import BioCRF
from hf_slu.export.builder import FLOAT, INT64, GraphBuilder
from hf_slu.export.crf import add_crf_decoding


@pytest.mark.parametrize("emission_std", [0.5, 3, 10])
@pytest.mark.parametrize(("word_count", "tag_count"), [(1, 7), (5, 1), (5, 7), (9, 31)])
def test_graph_decoding_matches_viterbi_and_marginals(emission_std, word_count, tag_count):
    torch.manual_seed(0)
    crf, emissions = (
        BioCRF(tag_count).requires_grad_(False),
        emission_std * torch.randn(500, word_count, tag_count),
    )
    for parameter in crf.parameters():
        # Quantization is exact for scores of -2, 0 and 2.
        parameter.copy_(2 * torch.randint_like(parameter, -1, 2))
    mask = torch.arange(word_count) < torch.randint(1, word_count + 1, (500, 1))
    graph = GraphBuilder()
    inputs = (
        graph.add_input("emissions", FLOAT, [None] * 3),
        graph.add_input("mask", TensorProto.BOOL, [None] * 2),
    )
    tags, scores = add_crf_decoding(graph, crf, *inputs)
    graph.add_output("tags", INT64, [None] * 2, tags)
    graph.add_output("scores", FLOAT, [None] * 2, scores)
    feed = {"emissions": emissions.transpose(0, 1).numpy(), "mask": mask.t().numpy()}
    tags, scores = onnxruntime.InferenceSession(graph.model.SerializeToString()).run(None, feed)

    expected_tags = np.concatenate(crf.decode(emissions, mask))
    np.testing.assert_array_equal(tags.T[mask], expected_tags)
    marginals = crf.compute_marginals(emissions, mask)[mask].numpy()
    np.testing.assert_allclose(scores.T[mask], marginals[range(len(marginals)), expected_tags], atol=1e-4)
