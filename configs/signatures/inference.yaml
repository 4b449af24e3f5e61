format: 1
description: Loading a model and running it
signatures:
  operator-missing:
    text:
      - Didn't find op for builtin opcode
      - Failed to get registration from op code
    pattern: (?:opcode '|op code +)(?P<operator>\w+)'?(?P<version> version '\d+')?
    cause: This runtime has no {operator}{version}.
    fix: Use a runtime as new as the model's converter, and keep the operator in a selective build.
  flex-operator:
    text:
      - Regular TensorFlow ops are not supported
      - 'unresolved custom op: Flex'
      - custom op for name 'Flex
      - apply/link the Flex delegate
      - Select TensorFlow op(s)
      - FlexDelegate is not available
      - Make sure you invoke the Flex delegate
    cause: The model uses TensorFlow operators, which need the Flex delegate.
    fix: Convert it with built-in operators only, or link the Flex delegate.
  operator-newer:
    text:
      - Op builtin_code out of range
      - Unsupported data type 1
      - Model provided is schema version
      - NodeDef mentions attr
      - is not recognized in Java
      - Unsupported data type 9 in tensor
      - Unsupported data type 2
      - Op builtin_code out or range
    pattern: out o[fr] range|in tensor|schema version|NodeDef|in Java
    cause: The model uses an operator, a type or a schema that this runtime does not know, usually because it is newer.
    fix: Use a runtime as new as the model's converter.
  input-shape:
    text:
      - 'Cannot set tensor: Dimension mismatch'
      - could not broadcast input array from shape
      - numpy array had
      - Mismatched lengths (
      - Array lengths cannot be 0
    pattern: ^(?!.*numpy array had)|but expected
    cause: The array does not have the shape of the model's input, or of the buffer that it is copied to.
    fix: Give it the shape in get_input_details(), batch axis included, or call resize_tensor_input first.
  input-type:
    text:
      - 'Cannot set tensor: Got '
      - Cannot convert between a TensorFlowLite tensor with type
      - 'DataType error: cannot resolve DataType of'
      - Cannot convert an TensorFlowLite tensor with type
      - Failed to convert value into readable tensor
      - does not support data type
      - 'Data type mismatch: model expects'
      - The input element is
      - is not a subtype of type 'List<
      - Unsupported Tensor type
      - Invalid input type!
      - Unexpected input buffer type
      - Unsupported output buffer type
    pattern: ^(?!.*(?:The input element is|Input tensor has type))|while tensor data
    cause: The array does not have the type of the model's tensor.
    fix: Convert it to that type. A quantized model takes integers, scaled as `inspect` shows.
  buffer-size:
    text:
      - Cannot copy to a TensorFlowLite tensor
      - Cannot copy from a TensorFlowLite tensor
      - Cannot copy between a TensorFlowLite tensor
      - Cannot convert between a TensorFlowLite buffer
      - Output object shape mismatch
      - Cannot copy to a TensorFlowLite
      - BufferOverflowException
      - '-th input should have '
      - Shape of output target
      - -th input dimension should be
      - Provided data count
      - The size of the array to be loaded does not match
      - BufferUnderflowException
      - Failed to get input dimensions
      - Number of elements in the buffer does not match
      - Input Buffer size (
      - does not match the input tensor's size
      - Size (in bytes) of the buffer
      - Size of the buffer and the shape do not match
      - Mismatched input size
      - Input tensor shape mismatch
      - Input 0 should have
      - TensorBuffer host memory buffer is smaller
      - The size of byte buffer and the shape
      - cannot copy from a tensorflowlite
      - cannot copy to a tensorflowlite
      - cannot copy between a tensorflowlite
    cause: The app's buffer does not have the size or the shape of the model's tensor.
    fix: Size it from the tensor's own shape and type, which `inspect` shows. A float takes four bytes.
  not-allocated:
    text:
      - Tensor is unallocated
      - Invoke called on model that is not ready
      - Run allocate_tensors() first
      - Invoke() called after initialization failed
      - Tensor data is null
      - Tensor hasn't been allocated
      - Must call allocateTensors()
      - Invalid tensor size.
      - Invoke called on model that is not consistent
      - Non-persistent memory is not available
    cause: The tensors were not allocated, or that step failed, before they were used.
    fix: Call allocate_tensors after loading and after each resize, and check its result.
    symptom: true
  tensor-still-referenced:
    text: reference to internal data
    cause: A NumPy view of a tensor is still alive, or another thread is using the interpreter.
    fix: Copy with get_tensor, keep no result of tensor()(), and give each thread its own interpreter.
  reshape-size:
    text:
      - num_input_elements != num_output_elements
      - stretch_dim != -1
      - Input to reshape is a tensor with
    cause: A RESHAPE has a fixed size that its input does not have, usually after an input was resized.
    fix: Keep the shape that the model was converted with, or convert it with the shape that you need.
  not-broadcastable:
    text: [are not broadcastable]
    cause: Two tensors of one operator have shapes that do not fit, usually after an input was resized.
    fix: Give the inputs the shapes that the model was converted with; `inspect` shows them.
  index-out-of-range:
    text:
      - gather index out of bounds
      - gather_nd index out of bounds
      - 'Embedding Lookup: index out of bounds'
      - indices_has_only_positive_elements
      - scatter_nd index out of bounds
    cause: A lookup got an index beyond its table, so an input holds values that the model does not expect.
    fix: Check the order of the inputs and their values. Random inputs do this too.
  arena-too-small:
    text:
      - Arena size is too small
      - Failed to resize buffer. Requested
      - Failed to allocate tail memory
      - Failed to allocate temp memory
      - Failed to allocate memory. Requested
      - 'Failed to allocate memory for '
      - Failed to allocate persistent buffer
      - Couldn't allocate memory of
      - Too many buffers (max is
      - Failed to allocate variable tensor
    pattern: ^(?!.*memory for (?:input )?tensors)(?!.*(?:GPU|OpenCL|CUDA))
    cause: The tensor arena of TFLite Micro is too small for this model.
    fix: Enlarge the arena by at least what the line says is missing.
  kernel-check:
    text: [' != ', ' was not true', ' not near']
    pattern: (?:lite/(?:experimental/)?(?:micro/)?(?:kernels|core)/(?:\w+/)?|^(?=\w+\.c))(?P<kernel>\w+)\.(?:cc|cpp|h):\d+ (?P<check>.{1,400}?(?:\(\S+ != \S+\)|was not true|not near))
    cause: "The {kernel} kernel refuses the shapes or types of its tensors: {check}."
    fix: Check the inputs' shapes with `inspect`. If they are right, use a runtime as new as the converter.
    general: true
  custom-operator:
    text:
      - Encountered unresolved custom op
      - Didn't find custom op for name
    pattern: 'custom op(?::| for name) ''?(?P<operator>[\w-]+)'
    cause: Nothing registered the custom operator {operator}.
    fix: Register it with the resolver, or load the delegate that the model was compiled for.
  not-a-tflite-model:
    text:
      - should be 'TFL3'
      - must have at least 7 bytes
      - is not a valid flatbuffer
      - does not encode a valid TensorFlow
      - not a valid TensorFlow Lite model
      - The model is not a valid
      - Invalid FlatBuffer
      - Model is not a valid
      - not a valid Flatbuffer
      - Model provided has model identifier
      - Could not verify the model
      - Failed to verify flatbuffer
      - is not a valid TensorFlow Lite
      - The model is not valid
      - Invalid model buffer
      - Model buffer is not valid
      - Failed to verify model flatbuffer
    cause: The file is not a TFLite model, or is cut short.
    fix: Give the .tflite file, not a .pb, a .pbmm or a Git LFS pointer; `inspect` checks it.
  model-unreadable:
    text:
      - Failed to mmap model
      - 'Failed to load model '
      - 'Unable to open file at '
      - Could not open file
      - The model allocation is null
      - Could not open '
      - '`model_path` or `model_content` must be specified'
      - Mmap of '
      - Failed to load the given model
      - Unable to create model from file
      - Failed to load model from file
      - Failed to initialize memory mapped model
      - Error reading the proto buffer model file
      - failed with error code 12288
      - failed with error code 12293
      - Error at reading model file
      - Cannot find the model file
      - Unable to map file to memory buffer
      - 'Can''t find file: '
      - Failed to load model from path
    pattern: '^(?!E: )(?!.*Could not open ''/lib)(?!.*Could not open (?:file:? )?\S+\.(?:txt|jpe?g|png|bmp|wav|json|csv|mp4)\b)'
    cause: The model file could not be opened or mapped.
    fix: Check its path and permissions on the machine that runs it, and that it is a whole model in this runtime's format.
    general: true
  input-layers:
    text: ["The number of items in --input_layer"]
    cause: benchmark_model's --input_layer flags do not list the same number of inputs.
    fix: Separate names with commas, and shapes with colons.
  benchmark-flag:
    text: "Unconsumed cmdline flags: "
    cause: This benchmark_model ignored flags that it does not know.
    fix: Compare them with its --help.
    weak: true
  results-differ:
    text: "Mismatched elements: "
    pattern: 'Mismatched elements: (?P<count>\d+ / \d+)'
    cause: Two runs disagree in {count} elements.
    fix: Run `parity`, which distinguishes a broadcast fault or an fp16 overflow from rounding errors.
  type-unsupported:
    text:
      - ' is not supported'
      - ' not currently supported'
      - is unsupported by op
      - are not supported
      - Unsupported input type
      - Unsupported output type
      - ' not supported.'
      - not supported by
      - is unsupported by
      - Unsupported data type
      - only supports FLOAT32
      - is currently supported, got
      - are currently supported, got
      - Unsupported combination of
      - are supported currently, got
    pattern: '[Tt]ype ''?(?:U?INT|FLOAT|BOOL|STRING)\w*''?(?: \(\d+\))? (?:is )?(?:currently )?(?:not|unsupp)|Hybrid models are not|Unsupported (?:in|out)put type|(?:Input|Output|Filter) type:? \w+ (?:\(\d+\) )?(?:is |with .*)?not|Type ''?\w+''? (?:is )?(?:not supported|unsupported) by|only supports FLOAT32|supported(?: currently)?, got|Unsupported combination of (?:input|data)'
    cause: One of this runtime's kernels lacks the tensor type that the model gives it.
    fix: Use a runtime as new as the converter, or convert the model with another quantization.
    general: true
  model-malformed:
    text:
      - is invalidly specified in schema
      - quantized_dimension must be in range
      - 'Invalid tensor index '
      - has invalid quantization parameters
      - Did not get operators
      - required_bytes != bytes
      - No subgraph in the model
      - has invalid sparsity parameters
      - specifies out of range buffer
      - specified an out of range offset
      - Missing registration for opcode_index
      - is a variable tensor with buffer
      - non-null scale but null zero_point
      - num_scales must be 1 for per-layer
      - zero_point values and
      - No buffers in the model
      - is both input
      - Did not get tensors in subgraph
    pattern: ^(?!.*exceeds)(?!.*is both input (?!\d+ and output))
    cause: The model breaks a rule that this runtime checks; it is cut short, or its converter was faulty or of a very different version.
    fix: Convert it again with a current converter; `inspect` checks the file.
  tensor-index:
    text:
      - exceeds max tensor index
      - Invalid input Tensor index
      - Invalid output Tensor index
      - 'Input error: Inputs should not be null'
      - 'Invalid input index:'
      - 'Invalid output index:'
      - 'Input error: Outputs should not be null'
      - is not a valid name for any input
      - is not a valid name for any output
      - Invalid subgraph index
    cause: The program asks for a tensor that the model does not have.
    fix: Take the indexes from the model's input and output details.
  input-unset:
    text: lacks data
    pattern: '[Tt]ensor \d+ lacks'
    cause: An operator reads a tensor that has no data. The message does not say whether that is an input, a variable or a weight of the model.
    fix: Run `parity` on the model. If it fails too, the library or the file is at fault, as when a runtime misses weights that are stored after the FlatBuffer. If it passes, check that the program allocates the tensors before it invokes.
  flex-kernel:
    text:
      - Op type not registered
      - No OpKernel was registered to support
    unless_above: '(?:DeepSpeech|Coqui STT): v\d|Loading model from file'
    cause: The Flex delegate or TensorFlow in use lacks the kernel of one operator.
    fix: Use a build that includes it, of the converter's version. TF Text's operators must be linked separately.
  resource-uninitialized:
    text:
      - Table not initialized
      - variable != nullptr was not true
      - 'Could not find variable '
      - Container localhost does not exist
    cause: The model reads a variable or a table that nothing has initialized.
    fix: Run its initializing or restoring signature first, or freeze the variables when converting.
  rank-unsupported:
    text:
      - only supports 1D-
      - 'only supports up to '
      - Unhandled number of dimensions
      - NumDimensions(input) <= 4 was not true
      - only supports up to
      - is not supported for dimensions greater
      - Max supported dimension
    pattern: \dD|dimensions|Dimensions
    cause: A tensor has more dimensions than this runtime's kernel takes.
    fix: Use a newer runtime, or reshape the model to four dimensions there.
  resize-refused:
    text:
      - Attempting to resize dimension
      - Attempting to resize a fixed-size tensor
      - only allows mutating unknown dimensions
    cause: The program resizes a tensor or an axis that the model has fixed.
    fix: Check the index, or convert the model with that axis left dynamic.
  size-overflow:
    text:
      - number of elements overflowed
      - number of bytes overflowed
    cause: A tensor's size overflows, so one of its dimensions is negative or absurd.
    fix: Give every dynamic axis of the inputs a real size before allocating tensors.
  signature-key:
    text:
      - Invalid signature_key provided
      - signature_key is None and model has
      - inputs provided for running a SignatureDef
      - Invalid Input name (
      - 'Input error: Signature '
      - ' not found in signature'
      - Invalid input name for signature
    cause: The program names a signature, or inputs of one, that the model does not have.
    fix: Take the names from `inspect`. Only a model converted from a SavedModel or Keras has signatures.
  resolver-full:
    text: resolver size is too small
    cause: The operator resolver of TFLite Micro is declared for fewer operators than are added.
    fix: Raise the number in MicroMutableOpResolver<N>.
  allocation-failed:
    text:
      - AllocateTensors() failed
      - Failed to allocate tensors
      - Failed to allocate memory for input tensors
      - Unexpected failure when preparing tensor allocations
    cause: An operator refused its tensors, or memory ran out, while the model was prepared.
    fix: Look above for what TFLite logged, and run `inspect` on the model. On a microcontroller, enlarge the arena.
    general: true
    symptom: true
  tensor-null:
    text:
      - Null inputs are allowed only if
      - Null outputs are allowed only if
    cause: The program passed null for an input or an output.
    fix: Allocate every buffer before the call, in the size that the model's tensor has.
  flex-failed:
    text: (while executing '
    pattern: \(while executing '(?P<operator>\w+)' via Eager
    cause: The TensorFlow operator {operator} failed within the Flex delegate, for the reason in the line.
    fix: Check the inputs' shapes and values, and use a Flex delegate of the converter's version.
    general: true
  thread-count:
    text:
      - num_threads should be >=
      - type of num_threads should be int
      - num_threads should >= 1
    cause: The number of threads is not an integer that TFLite accepts.
    fix: Give 1 or more, or -1 for the default.
  custom-operator-unresolved:
    text: Encountered an unresolved custom op
    cause: The model has a custom operator that nothing registered.
    fix: Run `inspect` to see which, and register it or load the delegate that the model was compiled for.
    general: true
