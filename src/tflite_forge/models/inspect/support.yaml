# What each of TensorFlow's delegates accepts, as found in the sources of TFLite 2.14. `refuses` and
# `cautions` name rules in delegation.py. Lean builds have another XNNPACK delegate: own_delegate.py.
delegates:
  gpu:
    fp16_by_default: true
    # By default, the GPU delegate takes only its largest partition.
    most_partitions: 1
    operators: [
      ABS, ADD, ADD_N, AVERAGE_POOL_2D, BATCH_MATMUL, CAST, CONCATENATION, CONV_2D, COS, CUMSUM,
      DENSIFY, DEPTHWISE_CONV_2D, DEPTH_TO_SPACE, DEQUANTIZE, DIV, ELU, EQUAL, EXP, FLOOR,
      FLOOR_DIV, FLOOR_MOD, FULLY_CONNECTED, GATHER, GELU, GREATER, GREATER_EQUAL, HARD_SWISH,
      LEAKY_RELU, LESS, LESS_EQUAL, LOG, LOGICAL_AND, LOGISTIC, LSTM, MAXIMUM, MAX_POOL_2D, MEAN,
      MINIMUM, MIRROR_PAD, MUL, NEG, NOT_EQUAL, ONE_HOT, PACK, PAD, PADV2, POW, PRELU, QUANTIZE,
      REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, RELU, RELU6, RELU_N1_TO_1, RESHAPE, RESIZE_BILINEAR,
      RESIZE_NEAREST_NEIGHBOR, RSQRT, SELECT, SELECT_V2, SIGN, SIN, SLICE, SOFTMAX, SPACE_TO_DEPTH,
      SPLIT, SPLIT_V, SQRT, SQUARE, SQUARED_DIFFERENCE, STRIDED_SLICE, SUB, SUM, TANH, TILE,
      TRANSPOSE, TRANSPOSE_CONV, UNPACK, Convolution2DTransposeBias, MaxPoolingWithArgmax2D,
      MaxUnpooling2D, Resampler
    ]
    newest_versions: {
      ABS: 2, ADD: 2, ADD_N: 2, AVERAGE_POOL_2D: 2, CONCATENATION: 2, CONV_2D: 6, COS: 2, CUMSUM: 1,
      DENSIFY: 1, DEPTHWISE_CONV_2D: 6, DEQUANTIZE: 3, DIV: 2, ELU: 2, EQUAL: 2, EXP: 2, FLOOR: 2,
      FLOOR_DIV: 2, FLOOR_MOD: 2, FULLY_CONNECTED: 9, GATHER: 1, GELU: 2, GREATER: 2,
      GREATER_EQUAL: 2, LEAKY_RELU: 2, LESS: 2, LESS_EQUAL: 2, LOG: 2, LOGICAL_AND: 2, LOGISTIC: 2,
      LSTM: 4, MAXIMUM: 2, MAX_POOL_2D: 2, MINIMUM: 2, MIRROR_PAD: 2, MUL: 3, NEG: 2, NOT_EQUAL: 2,
      ONE_HOT: 1, PAD: 2, PADV2: 2, POW: 2, PRELU: 1, QUANTIZE: 2, RELU: 2, RELU6: 2,
      RELU_N1_TO_1: 2, RESHAPE: 1, RESIZE_BILINEAR: 3, RESIZE_NEAREST_NEIGHBOR: 3, RSQRT: 2,
      SELECT: 1, SELECT_V2: 1, SIGN: 2, SIN: 2, SLICE: 2, SOFTMAX: 2, SPACE_TO_DEPTH: 2, SQRT: 2,
      SQUARE: 2, SQUARED_DIFFERENCE: 2, STRIDED_SLICE: 4, SUB: 2, TANH: 2, TRANSPOSE: 4,
      TRANSPOSE_CONV: 3
    }
    # Operators that also take types other than floats and 8-bit values.
    more_types:
      bool: [
        CAST, EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL, LOGICAL_AND, NOT_EQUAL, SELECT,
        SELECT_V2
      ]
      int32: [CAST, GATHER, ONE_HOT]
    ranks: {SLICE: [3, 4], STRIDED_SLICE: [3, 4]}
    highest_rank: 4
    refuses:
      scaled_softmax: [SOFTMAX]
      changes_rank: [STRIDED_SLICE]
      all_constant: any
      second_input_not_stored: [MEAN, PAD, RESHAPE, SUM, TILE, TRANSPOSE]
      mutual_broadcast: [MUL]
    cautions:
      narrow_first_operand: >-
        the GPU delegate can fail to broadcast it; check it with `parity --delegate gpu`
      batch_change: >-
        the GPU delegate's OpenGL back end, which a phone without OpenCL gets, refuses the whole
        graph ("Batch size mismatch"); keep the first axis the same in every tensor
  xnnpack:
    operators: [
      ABS, ADD, ASSIGN_VARIABLE, AVERAGE_POOL_2D, CEIL, CONCATENATION, CONV_2D, DENSIFY,
      DEPTHWISE_CONV_2D, DEPTH_TO_SPACE, DEQUANTIZE, DIV, ELU, FLOOR, FULLY_CONNECTED, HARD_SWISH,
      LEAKY_RELU, LOGISTIC, MAXIMUM, MAX_POOL_2D, MEAN, MINIMUM, MUL, NEG, PAD, PRELU, QUANTIZE,
      READ_VARIABLE, RELU, RELU6, RELU_N1_TO_1, RESHAPE, RESIZE_BILINEAR, ROUND, SLICE, SOFTMAX,
      SPACE_TO_DEPTH, SPLIT, SQRT, SQUARE, SQUARED_DIFFERENCE, STRIDED_SLICE, SUB, SUM, TANH,
      TRANSPOSE, TRANSPOSE_CONV, VAR_HANDLE, Convolution2DTransposeBias, MaxPoolingWithArgmax2D,
      MaxUnpooling2D
    ]
    float_only: [
      ABS, AVERAGE_POOL_2D, CEIL, DIV, FLOOR, HARD_SWISH, MAXIMUM, MINIMUM, NEG, PRELU, RELU, RELU6,
      RELU_N1_TO_1, ROUND, SOFTMAX, SQRT, SQUARE, SQUARED_DIFFERENCE
    ]
    more_types:
      resource: [ASSIGN_VARIABLE, READ_VARIABLE, VAR_HANDLE]
    ranks: {MEAN: [4], SUM: [4]}
    refuses:
      scaled_softmax: [SOFTMAX]
      changes_rank: [STRIDED_SLICE]
      hybrid: [CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED, TRANSPOSE_CONV]
      computed_parameters: [
        CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED, MEAN, PAD, PRELU, RESIZE_BILINEAR, SLICE,
        SPLIT, STRIDED_SLICE, SUM, TRANSPOSE, TRANSPOSE_CONV
      ]
      many_parts: [CONCATENATION, SPLIT]
      strided: [STRIDED_SLICE]
      not_spatial: [MEAN, SUM]
