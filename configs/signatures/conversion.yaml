format: 1
description: Converting a model, and compiling it for an accelerator
signatures:
  converter-calibration:
    text:
      - representative_dataset is required when
      - a `representative_dataset` must be specified
      - Provide an input generator for representative_dataset
      - Max and min for dynamic tensors should be recorded
      - Empty min/max for tensor
      - is lacking min/max data
      - quantized_input_stats
    pattern: '^(?!.*quantized_input_stats)|Error: '
    cause: Integer quantization needs the range of every tensor, and the converter has none for some.
    fix: Give it a representative_dataset that yields real inputs, and runs every branch of the model.
  converter-quantization:
    text:
      - Quantization not yet supported for op
      - 'Unimplemented: this graph contains an operator of type'
      - Quantization to 16x8-bit not yet supported
    cause: The converter has no integer form of an operator in the model.
    fix: Allow TFLITE_BUILTINS beside the integer operators, replace that layer, or use a newer TensorFlow.
  converter-io-type:
    text: The inference_input_type and inference_output_type must be
    cause: Integer inputs and outputs were asked for without full integer quantization.
    fix: Set optimizations, a representative_dataset and TFLITE_BUILTINS_INT8, or keep them float32.
  converter-shape:
    text:
      - None is only supported in the 1st dimension
      - Provide an input shape for input array
      - because the input shapes have not been set
      - because input shapes have not been set
    cause: The converter needs the sizes of the model's inputs, and some are dynamic.
    fix: Give the inputs fixed shapes, in the model or in a concrete function.
  converter-names:
    text:
      - Invalid tensors '
      - is not produced by any op in this graph
      - is not consumed by any op in this graph
    cause: The graph has no tensor with a name that was given as an input or output.
    fix: Look the names up in the graph, and give them without :0.
  converter-source:
    text:
      - SavedModel file does not exist at
      - Only support a single signature key
      - Only support at least one signature key
      - Unable to parse input file '
      - could not be found in SavedModel
      - No model found in config file
      - No model config found in the file
      - (file signature not found)
      - Error parsing message
    pattern: ^(?!.*Error parsing message)|DecodeError
    cause: The file or folder is not the kind of model that this loader reads, or lacks a serving signature.
    fix: Give from_saved_model the folder of a SavedModel with a signature, and Keras a whole model. Only the interpreter reads .tflite files.
  converter-api:
    text:
      - type object 'TFLiteConverterV2' has no attribute
      - type object 'TFLiteConverter' has no attribute
      - '''str'' object has no attribute ''call'''
    cause: The code uses the converter of another major version of TensorFlow, or gives it a path in place of a model.
    fix: Use tf.compat.v1.lite.TFLiteConverter for frozen graphs and .h5 paths, and from_keras_model for a loaded model.
  edgetpu-compiler:
    text:
      - Internal compiler error. Aborting!
      - Compilation failed due to large activation tensors
    cause: The Edge TPU compiler cannot map this model. Large tensors and newer forms of operators are the usual reasons.
    fix: Use a smaller input and the newest compiler, and try its -d option, which searches for a part that compiles.
  edgetpu-not-quantized:
    text: Model not quantized
    cause: The Edge TPU compiler takes only models with 8-bit integer weights and activations.
    fix: Convert it with a representative_dataset and TFLITE_BUILTINS_INT8.
  converter-onnx:
    text:
      - 'ERROR: input_onnx_file_path:'
      - 'ERROR: onnx_op_name:'
    cause: onnx2tf could not convert one operator, usually because of a dynamic dimension or its guess of the layout.
    fix: Export the ONNX model with fixed shapes, and update onnx2tf. The log names the operator and the options to try.
  converter-stateful:
    text: Failed to duplicate values for the stateful op
    cause: The converter cannot give a recurrent layer its state, usually because the batch size is dynamic.
    fix: Fix the batch size of the model's input, for example to 1, and convert again.
  converter-torch:
    text: 'Lowering not found: aten.'
    cause: The PyTorch model uses an operator that the converter cannot translate.
    fix: Try the converter's latest release, or rewrite that layer with other operators.
