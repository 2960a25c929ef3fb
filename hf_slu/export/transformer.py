"""A BERT-like encoder as graph nodes, with int8 weights."""

import copy
import logging
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper

from ..core.packed_encoder import BERT_MODEL_TYPES
from .builder import FLOAT, INT64, ONNXRUNTIME_DOMAIN, OPSET_VERSION, GraphBuilder, Value
from .heads import EncoderValues
from .quantization import add_int8_embedding, add_int8_matmul, to_numpy


def _export_encoder(encoder: Any) -> Any:
    """Return the float graph of `encoder` as an `onnx_ir.Graph`, which shares the encoder's weights."""
    encoder = copy.deepcopy(encoder, {id(weight): weight for weight in encoder.parameters()}).eval()
    # This logger warns on every export that torchvision is not installed.
    logging.getLogger("torch.onnx._internal.exporter._registration").setLevel(logging.ERROR)
    encoder.set_attn_implementation("eager")
    example = {name: torch.tensor([[1, 1, 1], [1, 1, 0]]) for name in ("input_ids", "attention_mask")}
    return torch.onnx.export(
        encoder,
        kwargs=example,
        dynamic_shapes={name: [torch.export.Dim.DYNAMIC] * 2 for name in example},
        opset_version=OPSET_VERSION,
        # The optimizer would copy every weight. onnxruntime optimizes the graph when it loads it.
        optimize=False,
        verbose=False,
    ).model.graph


def has_bert_layers(config: Any) -> bool:
    return config.model_type in BERT_MODEL_TYPES and config.hidden_act == "gelu" and not config.is_decoder


def build_first_state_graph(encoder: Any, token_ids: list[int]) -> bytes:
    """Return a graph from unpadded "input_ids", as indices into `token_ids`, to the first token's state."""
    graph = GraphBuilder()
    input_ids = graph.add_input("input_ids", INT64, ["batch", "pieces"])
    states = _add_bert_encoder(graph, encoder, input_ids, input_ids * 0 + 1, token_ids)
    graph.add_output("states", FLOAT, ["batch", 1, "hidden"], graph.Gather(states, [0], axis=1))
    return graph.model.SerializeToString()


def add_transformer_encoder(
    graph: GraphBuilder, encoder: Any, tokens: EncoderValues, token_ids: list[int] | None
) -> EncoderValues:
    """Add the nodes of `encoder`, with only the embeddings of `token_ids` if they are provided."""
    add_encoder = _add_bert_encoder if has_bert_layers(encoder.config) else _add_exported_encoder
    states = add_encoder(
        graph, encoder, graph.Transpose(tokens.states), graph.Transpose(tokens.mask), token_ids
    )
    return tokens._replace(states=graph.Transpose(states, perm=[1, 0, 2]))


def _add_bert_encoder(
    graph: GraphBuilder, encoder: Any, input_ids: Value, mask: Value, token_ids: list[int] | None
) -> Value:
    """Add BERT's layers as onnxruntime's fused operators, with one product for queries, keys and values."""

    def add_layer_norm(states: Value, layer: Any) -> Value:
        return graph.LayerNormalization(states, *map(to_numpy, layer.parameters()), epsilon=layer.eps)

    def add_output_block(states: Value, residual: Value, block: Any) -> Value:
        states = add_int8_matmul(graph, states, to_numpy(block.dense.weight)) + to_numpy(block.dense.bias)
        return add_layer_norm(states + residual, block.LayerNorm)

    embeddings, config = encoder.embeddings, encoder.config
    if config.model_type == "bert":
        positions = graph.CumSum(mask, 1, exclusive=1) * mask
    else:
        is_token = graph.Cast(graph.Not(graph.Equal(input_ids, config.pad_token_id)), to=INT64)
        positions = graph.CumSum(is_token, 1) * is_token + config.pad_token_id
    states = (
        add_int8_embedding(graph, to_numpy(embeddings.word_embeddings.weight)[token_ids or ...], input_ids)
        + add_int8_embedding(graph, to_numpy(embeddings.position_embeddings.weight), positions)
        + to_numpy(embeddings.token_type_embeddings.weight[0])
    )
    # Only attention reads padded sequences. A padding position repeats the preceding token, which is masked.
    flat_mask = graph.Reshape(mask, [-1])
    token_indices = graph.Reshape(graph.NonZero(flat_mask), [-1])
    padded_indices = graph.Reshape(graph.CumSum(flat_mask, 0) - 1, graph.Shape(mask))

    def remove_padding(sequences: Value) -> Value:
        return graph.Gather(graph.Flatten(sequences, axis=2), token_indices)

    states = add_layer_norm(remove_padding(states), embeddings.LayerNorm)
    mask = graph.Cast(mask, to=TensorProto.INT32)
    for layer in encoder.encoder.layer:
        attention, intermediate = layer.attention.self, layer.intermediate.dense
        projections = attention.query, attention.key, attention.value
        projected = add_int8_matmul(graph, states, np.vstack([to_numpy(p.weight) for p in projections]))
        context = graph.MultiHeadAttention(
            *graph.Split(graph.Gather(projected, padded_indices), axis=2, num_outputs=3, output_count=3),
            np.hstack([to_numpy(projection.bias) for projection in projections]),
            mask,
            num_heads=config.num_attention_heads,
            domain=ONNXRUNTIME_DOMAIN,
        )
        states = add_output_block(remove_padding(context), states, layer.attention.output)
        hidden = add_int8_matmul(graph, states, to_numpy(intermediate.weight))
        hidden = graph.BiasGelu(hidden, to_numpy(intermediate.bias), domain=ONNXRUNTIME_DOMAIN)
        states = add_output_block(hidden, states, layer.output)
    return graph.Gather(states, padded_indices)


def _add_exported_encoder(
    graph: GraphBuilder, encoder: Any, input_ids: Value, mask: Value, token_ids: list[int] | None
) -> Value:
    """Add any encoder: torch exports it, and this pass quantizes its weights while it copies the nodes."""
    # Imported here, because no other model needs it.
    from onnx_ir import to_proto
    from onnx_ir.convenience import get_const_tensor

    source = _export_encoder(encoder)
    token_embeddings = to_numpy(encoder.get_input_embeddings().weight)
    # Maps each value of `source` to a value of `graph`, or to an array if it is constant.
    values: dict[Any, Any] = {value: value.const_value.numpy() for value in source.initializers.values()}
    values |= zip(source.inputs, (input_ids, mask), strict=True)
    result: Any
    for node in source:
        attributes = {name: helper.get_attribute_value(to_proto(a)) for name, a in node.attributes.items()}
        operation: tuple = node.op_type, *map(values.get, node.inputs)
        match operation:
            case ("Constant",):
                result = np.asarray(get_const_tensor(node.outputs[0]))
            case "Transpose", np.ndarray() as weight:
                result = weight.transpose(attributes.get("perm"))
            case "MatMul", inputs, np.ndarray(ndim=2) as weight:
                shape = graph.Concat(graph.Shape(inputs, end=-1), [-1], axis=0)
                result = graph.Reshape(add_int8_matmul(graph, inputs, weight.T), shape)
            case "Gather", np.ndarray(ndim=2, dtype=np.float32) as table, ids if not attributes.get("axis"):
                is_trimmed = token_ids and np.may_share_memory(table, token_embeddings)
                result = add_int8_embedding(graph, table[token_ids] if is_trimmed else table, ids)
            case op_type, *inputs:
                result = graph.add_node(op_type, *inputs, output_count=len(node.outputs), **attributes)
        values |= zip(node.outputs, result if isinstance(result, list) else [result], strict=True)
    return values[source.outputs[0]]
