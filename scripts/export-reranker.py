"""Writes a BERT cross-encoder's safetensors weights as an ONNX graph, for a hub that has no ONNX file of it.

Usage: export-reranker.py MODEL OUTPUT.onnx
"""

import json
import pathlib
import sys

import numpy
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

name, output = sys.argv[1], pathlib.Path(sys.argv[2])
config = json.loads(pathlib.Path(hf_hub_download(name, "config.json")).read_text())
weights = load_file(hf_hub_download(name, "model.safetensors"))
heads = config["num_attention_heads"]
width = config["hidden_size"] // heads
nodes: list[onnx.NodeProto] = []
constants: list[onnx.TensorProto] = []


def constant(value: object, kind: type = numpy.float32) -> str:
    constants.append(numpy_helper.from_array(numpy.array(value, kind), f"c{len(constants)}"))
    return constants[-1].name


def whole(value: object) -> str:
    return constant(value, numpy.int64)


def op(kind: str, *inputs: str, **attributes: object) -> str:
    nodes.append(helper.make_node(kind, inputs, [f"n{len(nodes)}"], **attributes))
    return nodes[-1].output[0]


def dense(x: str, layer: str) -> str:
    return op("Add", op("MatMul", x, constant(weights[f"{layer}.weight"].T)), constant(weights[f"{layer}.bias"]))


def normalised(x: str, layer: str) -> str:
    scale, bias = (constant(weights[f"{layer}.LayerNorm.{part}"]) for part in ("weight", "bias"))
    return op("LayerNormalization", x, scale, bias, epsilon=config["layer_norm_eps"])


def embedded(table: str, ids: str) -> str:
    return op("Gather", constant(weights[f"bert.embeddings.{table}_embeddings.weight"]), ids)


def by_head(x: str, layer: str, order: list[int]) -> str:
    return op("Transpose", op("Reshape", dense(x, layer), whole([0, 0, heads, width])), perm=order)


def attended(x: str, layer: str, mask: str) -> str:
    query, key = by_head(x, f"{layer}.query", [0, 2, 1, 3]), by_head(x, f"{layer}.key", [0, 2, 3, 1])
    shares = op("Softmax", op("Add", op("Mul", op("MatMul", query, key), constant(width**-0.5)), mask), axis=-1)
    mixed = op("MatMul", shares, by_head(x, f"{layer}.value", [0, 2, 1, 3]))
    return op("Reshape", op("Transpose", mixed, perm=[0, 2, 1, 3]), whole([0, 0, heads * width]))


def gelu(x: str) -> str:
    gate = op("Add", op("Erf", op("Div", x, constant(2**0.5))), constant(1))
    return op("Mul", op("Mul", x, gate), constant(0.5))


places = op("Range", whole(0), op("Gather", op("Shape", "input_ids"), whole(1)), whole(1))
words = op("Add", embedded("word", "input_ids"), embedded("token_type", "token_type_ids"))
state = normalised(op("Add", words, embedded("position", places)), "bert.embeddings")
padding = op("Sub", constant(1), op("Cast", "attention_mask", to=TensorProto.FLOAT))
masked = op("Unsqueeze", op("Mul", padding, constant(-1e9)), whole([1, 2]))
for i in range(config["num_hidden_layers"]):
    at = f"bert.encoder.layer.{i}"
    heard = dense(attended(state, f"{at}.attention.self", masked), f"{at}.attention.output.dense")
    state = normalised(op("Add", heard, state), f"{at}.attention.output")
    thought = dense(gelu(dense(state, f"{at}.intermediate.dense")), f"{at}.output.dense")
    state = normalised(op("Add", thought, state), f"{at}.output")
pooled = op("Tanh", dense(op("Gather", state, whole(0), axis=1), "bert.pooler.dense"))
nodes.append(helper.make_node("Identity", [dense(pooled, "classifier")], ["logits"]))

given = [
    helper.make_tensor_value_info(each, TensorProto.INT64, ["batch", "tokens"])
    for each in ("input_ids", "attention_mask", "token_type_ids")
]
logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 1])
graph = helper.make_graph(nodes, "reranker", given, [logits], constants)
output.parent.mkdir(parents=True, exist_ok=True)
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), output)
