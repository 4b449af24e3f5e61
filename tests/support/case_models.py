"""Small models of the kinds that people train: with state, signatures, strings, odd weights."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tflite_forge.models.builder import ModelBuilder, options, serialize
from tflite_forge.models.format.graph import Quantization

WEIGHTS = np.random.RandomState(1).uniform(-1, 1, (24, 16)).astype(np.float32)


def _unpacked(content):
    return schema.ModelT.InitFromPackedBuf(content)


def _dense(builder, source, weights, name="dense", *, quantization=None, dtype="float32"):
    result = builder.tensor(name, [1, builder.shape(weights)[0]], dtype, quantization)
    builder.operator("FULLY_CONNECTED", [source, weights, -1], [result], options("FullyConnected"))
    return result


def _then(builder, name, source, *others, settings=None):
    result = builder.tensor(name.lower(), builder.shape(source))
    builder.operator(name, [source, *others], [result], settings)
    return result


def dense(stored="float32"):
    """One layer, whose weights are float32, float16, hybrid, int8 or uint8."""
    builder = ModelBuilder()
    steps = np.round(WEIGHTS * 127)
    if stored in ("int8", "uint8"):
        zero = 128 if stored == "uint8" else 0
        source = builder.input("x", [1, 16], stored, Quantization.per_tensor(1 / 128, zero))
        scale = Quantization.per_tensor(1 / 127, zero)
        weights = builder.constant("weights", (steps + zero).astype(stored), scale)
        span = Quantization.per_tensor(1 / 32, zero)
        return builder.finish([_dense(builder, source, weights, quantization=span, dtype=stored)])
    if stored == "hybrid":
        scale = Quantization.per_tensor(1 / 127)
        weights = builder.constant("weights", steps.astype(np.int8), scale)
    else:
        weights = builder.constant("weights", WEIGHTS.astype(stored))
    if stored == "float16":
        weights = _then(builder, "DEQUANTIZE", weights)
    return builder.finish([_dense(builder, builder.input("x", [1, 16]), weights)])


def dense_then(operator, offset, gain=1):
    """A layer, an offset, and an operator such as LOGISTIC that the offset can saturate."""
    builder = ModelBuilder()
    sums = _dense(builder, builder.input("x", [1, 16]), builder.constant("weights", WEIGHTS * gain))
    shift = builder.constant("offset", np.float32([offset]))
    moved = _then(builder, "ADD", sums, shift, settings=options("Add"))
    return builder.finish([_then(builder, operator, moved)])


def dead_middle():
    """Three layers, of which the middle one's result is multiplied by zero."""
    builder = ModelBuilder()
    source = builder.input("x", [1, 16])
    first, dead, last = (
        _dense(builder, source, builder.constant(f"{name} weights", WEIGHTS * gain), name)
        for name, gain in (("first", 1), ("dead", 0), ("last", 2))
    )
    total = builder.tensor("total", [1, 24])
    builder.operator("ADD_N", [first, dead, last], [total])
    return builder.finish([total])


def cancelling():
    """Sums of large terms that nearly cancel, so that their order shows in the result."""
    builder, half = ModelBuilder(), np.random.RandomState(2).uniform(-1, 1, (24, 256))
    source, twice = builder.input("x", [1, 256]), builder.tensor("twice", [1, 512])
    builder.operator("CONCATENATION", [source, source], [twice], options("Concatenation", axis=1))
    weights = np.hstack([half * 1000, half * -999]).astype(np.float32)
    return builder.finish([_dense(builder, twice, builder.constant("weights", weights))])


def running_sum(gain=1):
    """Adds a layer's magnitudes to a resource variable, which another subgraph has set to zero."""

    def handle(builder):
        index = builder.tensor("variable", [], "resource")
        builder.operator("VAR_HANDLE", [], [index], options("VarHandle", sharedName="sum"))
        return index

    main, start = ModelBuilder(), ModelBuilder()
    main.operator("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    variable, before = handle(main), main.tensor("before", [1, 24])
    main.operator("READ_VARIABLE", [variable], [before])
    sums = _dense(main, main.input("x", [1, 16]), main.constant("weights", WEIGHTS * gain))
    total = main.tensor("total", [1, 24])
    main.operator("ADD", [before, _then(main, "ABS", sums)], [total], options("Add"))
    main.operator("ASSIGN_VARIABLE", [variable, total], [])
    zeros = start.constant("zeros", np.zeros((1, 24), np.float32))
    start.operator("ASSIGN_VARIABLE", [handle(start), zeros], [])
    return serialize(joined(main.finish([total]), start.finish([])))


def joined(*contents):
    """Several models as the subgraphs of one."""
    whole, *others = map(_unpacked, contents)
    for other in others:
        [graph] = other.subgraphs
        for tensor in graph.tensors:
            tensor.buffer += len(whole.buffers) if tensor.buffer else 0
        for operator in graph.operators:
            operator.opcodeIndex += len(whole.operatorCodes)
        whole.subgraphs.append(graph)
        whole.buffers += other.buffers
        whole.operatorCodes += other.operatorCodes
    return whole


def two_signatures(custom=False):
    """`negate`, and `choose`, whose IF calls either that graph or one that takes magnitudes."""
    negate, choose, magnitude = ModelBuilder(), ModelBuilder(), ModelBuilder()
    negated = _then(negate, "NEG", negate.input("x", [1, 24]))
    inputs = [choose.input("flag", [1], "bool"), choose.input("values", [1, 24])]
    chosen = choose.tensor("chosen", [1, 24])
    choose.operator("IF", inputs, [chosen], options("If", thenSubgraphIndex=0, elseSubgraphIndex=2))
    source, size = magnitude.input("x", [1, 24]), magnitude.tensor("size", [1, 24])
    (magnitude.custom if custom else magnitude.operator)("ABS", [source], [size])
    whole = joined(negate.finish([negated]), choose.finish([chosen]), magnitude.finish([size]))

    def signature(key, number, *names):
        ports = [schema.TensorMapT(name=name, tensorIndex=at) for at, name in enumerate(names)]
        result = schema.TensorMapT(name="result", tensorIndex=len(names))
        return schema.SignatureDefT(ports, [result], key, number)

    whole.signatureDefs = [signature("negate", 0, "a"), signature("choose", 1, "which", "b")]
    return serialize(whole)


VOCABULARY = [f"wörd{number}".encode() for number in range(24)]


def word_embeddings():
    """Looks strings up in a hash table, and gives their vectors and the strings themselves."""

    def table(builder):
        index = builder.tensor("table", [1], "resource")
        kinds = {"keyDtype": schema.TensorType.STRING, "valueDtype": schema.TensorType.INT64}
        builder.operator("HASHTABLE", [], [index], options("Hashtable", tableId=1, **kinds))
        return index

    main, start = ModelBuilder(), ModelBuilder()
    main.operator("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    words, rows = main.input("words", [3], "string"), main.tensor("rows", [3], "int64")
    unknown = main.constant("unknown", np.int64([0]))
    main.operator("HASHTABLE_FIND", [table(main), words, unknown], [rows])
    vectors, echo = main.tensor("vectors", [3, 16]), main.tensor("echo", [3], "string")
    main.operator("GATHER", [main.constant("weights", WEIGHTS), rows], [vectors], options("Gather"))
    backwards = main.constant("backwards", np.int32([2, 1, 0]))
    main.operator("GATHER", [words, backwards], [echo], options("Gather"))
    entries = [start.strings("keys", VOCABULARY), start.constant("values", np.arange(24))]
    start.operator("HASHTABLE_IMPORT", [table(start), *entries], [])
    return serialize(joined(main.finish([vectors, echo]), start.finish([])))


def token_embeddings():
    builder = ModelBuilder()
    inputs = [builder.constant("weights", WEIGHTS), builder.input("tokens", [200], "int32")]
    builder.operator("GATHER", inputs, [it := builder.tensor("y", [200, 16])], options("Gather"))
    return builder.finish([it])


def frames():
    """Takes any multiple of 16 samples, and so does not run at its stored size."""
    builder = ModelBuilder()
    inputs = [builder.input("audio", [1, -1]), builder.constant("shape", np.int32([-1, 16]))]
    builder.operator("RESHAPE", inputs, [rows := builder.tensor("rows", [-1, 16])])
    return builder.finish([_dense(builder, rows, builder.constant("weights", WEIGHTS))])


def per_channel_hybrid():
    whole = _unpacked(dense("hybrid"))
    stored = whole.subgraphs[0].tensors[0].quantization
    stored.scale, stored.zeroPoint = [1 / 127] * 24, [0] * 24
    return serialize(whole)


def blockwise():
    whole = _unpacked(dense("hybrid"))
    whole.subgraphs[0].tensors[0].quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(blockSize=16),
    )
    return serialize(whole)


def with_appended_weights(content):
    """As Google's quantizer stores a large model: the weights lie after the FlatBuffer."""
    whole, start, tail = _unpacked(content), 4096 + len(content) // 16 * 16, b""
    for buffer in (it for it in whole.buffers if it.data is not None):
        tail += bytes(-len(tail) % 16)
        buffer.offset, buffer.size = start + len(tail), buffer.data.size
        tail, buffer.data = tail + buffer.data.tobytes(), None
    return serialize(whole).ljust(start, b"\0") + tail
