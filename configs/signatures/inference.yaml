format: 1
description: TFLite, its delegates and the speech libraries at run time
signatures:
  operator-missing:
    text: "Didn't find op for builtin opcode"
    pattern: opcode '(?P<operator>\w+)' version '(?P<version>\d+)'
    cause: This runtime has no {operator} at version {version}.
    fix: Use a runtime as new as the model's converter, and keep the operator in a selective build.
  flex-operator:
    text: ["Select TensorFlow op(s), included", Regular TensorFlow ops are not supported]
    cause: The model uses TensorFlow operators, which need the Flex delegate.
    fix: Convert it with built-in operators only, or link the Flex delegate.
  custom-operator:
    text: "Encountered unresolved custom op"
    pattern: 'custom op: (?P<operator>[\w-]+)'
    cause: Nothing registered the custom operator {operator}.
    fix: Register it with the resolver, or load the delegate that the model was compiled for.
  not-a-tflite-model:
    text: ["should be 'TFL3'", is not a valid Flatbuffer, must have at least 7 bytes]
    cause: The file is not a TFLite model, or is cut short.
    fix: Give the .tflite file, not a .pb, a .pbmm or a Git LFS pointer; `inspect` checks it.
  model-unreadable:
    text: ["Failed to mmap model", "ERROR: Could not open '", "Failed to load model "]
    cause: The model file could not be opened or mapped.
    fix: Check its path and permissions on the machine that runs it.
    general: true
  input-layers:
    text: ["The number of items in --input_layer"]
    cause: benchmark_model's --input_layer flags do not list the same number of inputs.
    fix: Separate names with commas, and shapes with colons.
  dynamic-tensors:
    text: only supports static-sized tensors
    pattern: '^(?!WARNING)'
    cause: The model has tensors whose size is only known while it runs, which the delegate rejects.
    fix: Convert it with fixed shapes, or run it without the delegate.
  opencl-missing:
    text: [Can not open OpenCL library, OpenCL library not loaded]
    cause: The GPU delegate found no libOpenCL.so.
    fix: >-
      Install an OpenCL driver under that name. From Android 12 on, an app must also list it in
      its manifest with uses-native-library.
    weak: true
  gpu-no-backend:
    text: [OpenGL-based API disabled]
    cause: OpenCL did not start, and this build has no OpenGL to fall back on.
    fix: Read the OpenCL message just above, and check the driver with clinfo.
    environment: true
  gpu-no-device:
    text: [No supported OpenCL platform, No GPU on current platform, "clGetPlatformIDs returned -"]
    cause: OpenCL offers no GPU.
    fix: Install the driver's ICD file, and check with clinfo as the same user.
    environment: true
  gpu-kernel:
    text: Failed to build program executable
    cause: The OpenCL driver could not compile one of the delegate's kernels.
    fix: Update the driver, try fp32, or run this model on the CPU.
  gpu-thread:
    text: must run on the same thread where it was initialized
    cause: The OpenGL backend was invoked from another thread than the one that created it.
    fix: Create and use the interpreter on one thread.
  gpu-not-built:
    text: GPU acceleration is unsupported on this platform
    cause: This benchmark_model has no GPU delegate, so it measured the CPU.
    fix: Build with the gpu delegate in the profile.
    weak: true
  gpu-rejected:
    text: "TfLiteGpuDelegate Init: "
    cause: The GPU delegate cannot set this model up, for the reason in the line.
    fix: Run `inspect` on the model, and change or keep on the CPU the operator in question.
    general: true
  delegate-failed:
    text: ["Failed to apply "]
    pattern: Failed to apply (?P<delegate>\w+) delegate
    cause: The {delegate} delegate could not take the model.
    fix: Run `inspect` on the model, and confirm that it runs without the delegate.
    general: true
  delegate-unused:
    text: the model graph will not be executed by the delegate
    cause: The delegate took no node, so the results and the times are the CPU's.
    fix: Run `inspect` to see which operators it rejects; --require_full_delegation makes it fail.
    weak: true
  benchmark-flag:
    text: "Unconsumed cmdline flags: "
    cause: This benchmark_model ignored flags that it does not know.
    fix: Compare them with its --help.
    weak: true
  results-differ:
    text: "Mismatched elements: "
    pattern: 'Mismatched elements: (?P<count>\d+ / \d+)'
    cause: Two runs disagree in {count} elements.
    fix: Run `parity`, which tells a broadcast fault or an fp16 overflow from rounding.
  speech-model-version:
    text: is incompatible with minimum version supported by this client
    cause: The speech model was exported for another release of the library.
    fix: Use the model and the library of the same release, or export the model again.
  speech-runtime:
    text: " as binary proto"
    pattern: "Can't parse"
    cause: This library is the full-TensorFlow build, and the file is not a graph that it reads.
    fix: For a .tflite model, use a library that was built with --define=runtime=tflite.
  speech-scorer:
    text: [file version mismatch, threw FormatLoadException, Invalid scorer file, "Can't parse scorer file"]
    cause: The scorer or language model is not in the format of this release.
    fix: Use the scorer of the same release, and check the order of the arguments.
