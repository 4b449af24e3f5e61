format: 1
description: TFLite in a running Android or Flutter app
signatures:
  gpu-api-missing:
    text: GpuDelegateFactory
    pattern: 'NoClassDefFound|ClassNotFound|Missing class|not found|[Cc]annot access'
    cause: The GPU delegate's API classes are in a package of their own, which the app lacks.
    fix: Add tensorflow-lite-gpu-api, or litert-gpu-api, in the version of the GPU package.
  model-compressed:
    text: it is probably compressed
    cause: The model was compressed in the APK, so it cannot be mapped.
    fix: Add noCompress "tflite" to the app's Gradle file.
  model-buffer:
    text: Model ByteBuffer should be either a MappedByteBuffer
    cause: The model is in a buffer on Java's heap, or in the wrong byte order.
    fix: Map the file, or use ByteBuffer.allocateDirect with ByteOrder.nativeOrder().
  model-metadata:
    text:
      - requires specifying NormalizationOptions metadata
      - require TFLite Model Metadata
      - does not contain model metadata
      - associated file with name
      - does not have metadata
      - is not found in the metadata
      - Missing model metadata
      - Could not find AssociatedFile
      - doesn't contain associated files
      - does not contain associated files
      - No valid model metadata found
      - Metadata of the model is not found
      - is missing TensorMetadata
      - Missing input tensor metadata
      - Missing output tensor metadata
      - Models are assumed to have the ModelMetadata
      - Model metadata is required
      - is missing metadata
    cause: The Task library needs metadata that this model does not have.
    fix: Add it with the metadata writer, or run the model through the plain interpreter.
  task-outputs:
    text:
      - are expected to have exactly 4 outputs
      - is expected to have 2 or 4 dimensions
      - is expected to have 3 dimensions
      - Output tensor at index
      - models are expected to have
      - Expected tensor at index
      - Output tensor is expected to have
      - Classification models are assumed to have
      - Mismatch between number of output tensors
      - Expected 4 output tensors
      - Unexpected dimensions for output index
      - Type mismatch for output tensor
      - calculators/tensor/tensors_to_
      - calculators/tflite/tflite_tensors_to_
      - Unexpected number of dimensions for output index
    pattern: expected|Expected|assumed|[Mm]ismatch|RET_CHECK failure
    cause: The model's outputs are not those that this Task API or MediaPipe calculator is made for.
    fix: Run it through the plain interpreter, and decode its outputs yourself.
  interpreter-closed:
    text: The Interpreter has already been closed
    cause: The interpreter was used after close(), often from another thread.
    fix: Close it on the thread that runs it, after the last inference.
  play-services-module:
    text:
      - No acceptable module com.google.android.gms.tflite
      - Error loading TFLite GPU delegate module
      - TFLite has not been initialized
      - Couldn't find a usable TF Lite runtime
      - TFLite is not initialized
      - Couldn't find a usable TensorFlow Lite runtime
      - You should declare a build dependency on
      - TfLiteNative.initialize
      - TfLiteVision.initialize
    pattern: ^(?!.*(?:Native|Vision)\.initialize)|(?i:call|before|first)
    cause: Play services has not supplied TFLite or its GPU module on this phone.
    fix: Wait for TfLite.initialize, ask for the GPU only where TfLiteGpu says that it is available, or bundle the runtime.
  tflite-class-missing:
    text:
      - NoClassDefFoundError
      - NoSuchMethodError
      - ClassNotFoundException
      - package org.tensorflow
      - AbstractMethodError
      - Missing class org.tensorflow
      - 'Unresolved reference: tensorflow'
      - Unresolved reference 'tensorflow
      - class file for org.tensorflow
      - Missing class com.google.ai.edge
      - IncompatibleClassChangeError
      - NoSuchFieldError
      - java.lang.VerifyError
      - IllegalAccessError
      - Cannot access class 'org.tensorflow
      - package com.google.ai.edge
      - Cannot access 'org.tensorflow
      - InstantiationError
    pattern: tensorflow|ai[./]edge
    cause: 'The app lacks one of TFLite''s classes or methods: a package is missing, stripped or of another version.'
    fix: Give all TFLite packages one version, and add an R8 keep rule for org.tensorflow.lite.**.
    general: true
  asset-missing:
    text:
      - 'FileNotFoundException: '
      - Unable to load asset
      - Asset not found
      - Failed to load the model file
      - Could not locate
    pattern: '^(?!.*Permission denied).*(?:\.(?:tf)?lite\b|FileNotFoundException: (?:flutter_assets/|label\w*\.txt)|Unable to load asset: "?assets/|model file with name)'
    cause: The model is not among the app's assets under that name.
    fix: Check its path and case, and that the build packs it; Flutter needs it in pubspec.yaml.
  interpreter-invalid:
    text:
      - Invalid handle to Interpreter
      - Found invalid handle
      - Unable to create interpreter
      - Failed to create the interpreter
      - Failed to create TFLite interpreter
      - Failed to create TensorFlowLite Interpreter
      - Interpreter was not initialized
      - Cannot allocate memory for the interpreter
      - Failed to construct interpreter
    cause: The interpreter was never made, or is closed. Usually the model has an operator that this runtime lacks.
    fix: Look above for what TFLite logged, and run `inspect` on the model.
    symptom: true
  label-count:
    text:
      - mismatch the shape on axis
      - Mismatch between number of labels
      - Label number
      - Number of labels
      - Label map does not contain enough elements
    pattern: mismatch|Mismatch|does not match|enough elements
    cause: The labels file does not have one line for each class of the model.
    fix: Use the model's own labels, and remove empty lines.
  flutter-plugin-missing:
    text: MissingPluginException(
    cause: The plugin's native side is not in the running app, or does not support this platform.
    fix: Stop the app and rebuild it; hot reload adds no plugin.
  bitmap-format:
    text:
      - Only supports loading ARGB_8888 bitmaps
      - pixel access is not supported on Config#HARDWARE
      - Software rendering doesn't support hardware bitmaps
    cause: The bitmap is not in the format ARGB_8888.
    fix: Copy it with bitmap.copy(Bitmap.Config.ARGB_8888, false).
  java-class-missing:
    text:
      - 'NoClassDefFoundError:'
      - 'ClassNotFoundException:'
      - 'NoSuchMethodError:'
      - 'R8: Missing class'
    pattern: '^(?!.*(?:tensorflow|ai[./]edge))\s*(?:Caused by: |Exception in thread "[^"]*" |Fatal Exception: |ERROR: )?(?:java\.lang\.|R8)'
    unless_above: Rejecting re-init
    cause: The app lacks the class or method in the line, so a dependency is missing, stripped or of another version.
    fix: Look in `gradlew dependencies` for the package that has it, and add a keep rule for R8.
    general: true
    survivable: true
  task-inputs:
    text:
      - The input tensor should have dimensions 1 x height x width x 3
      - Models are assumed to have a single input
      - Only 4D tensors in BHWD layout are supported
      - Type mismatch for input tensor
      - No input tensor found with name
      - The input tensor should have dimensions
      - The type of the input TfLiteTensor is expected to be
      - Expected a model with a single subgraph
      - models are assumed to have a single subgraph
    cause: The model is not of the form that this Task API takes, which is one graph with images as 1 x height x width x 3.
    fix: Convert it with that layout, or run it through the plain interpreter.
  task-model:
    text:
      - Error getting native address of native library
      - Error getting native address from native library
    cause: The Task library could not load the model. The line alone does not say why.
    fix: Read the exception's cause. Usually the model lacks metadata, or is not of the kind that the API expects.
    general: true
    symptom: true
  metadata-mismatch:
    text:
      - should match the number of output tensor metadata
      - should match the number of input tensor metadata
      - is recorded in the metadata, but has not been loaded
      - The number of output tensors in the model is
      - The number of input tensors in the model is
    cause: The metadata describes other tensors or files than the model has.
    fix: Write one entry for each of the model's inputs and outputs, and pack every file that it names.
  interpreter-null:
    text:
      - on a null object reference
      - 'lateinit property '
      - 'LateInitializationError:'
      - '" is null'
      - nterpreter is null
      - The method 'run' was called on null
      - nterpreter is not initialized
    pattern: lite\.Interpreter\w*\.\w+\(|(?:property |Field ')\S*(?i:interpreter|tflite|classifier|detector|model)|nterpreter is n|'run' was called
    cause: The app uses the model before it is loaded, or after its loading failed and the error was swallowed.
    fix: Wait for the load, and log the exception that it throws; a wrong asset path or a compressed model is usual.
    symptom: true
  interpreter-busy:
    text: Interpreter busy
    cause: A new inference was started while the last one was still running, or after it had failed.
    fix: Await each call, and drop camera frames while one runs.
  flutter-precondition:
    text: 'Bad state: failed precondition'
    cause: A call into TFLite failed, usually because the input's shape or type is not the model's.
    fix: Look above for what TFLite logged, and compare the input with what `inspect` shows.
    general: true
    symptom: true
  bitmap-size:
    text:
      - x + width must be <= bitmap.width()
      - y + height must be <= bitmap.height()
      - x must be < bitmap.width()
      - y must be < bitmap.height()
      - Buffer not large enough for pixels
    cause: The app reads a bitmap as if it had another size.
    fix: Scale the bitmap to the model's input size before reading its pixels.
  image-buffer:
    text:
      - The shape of a RGB image should be
      - The shape of a grayscale image should be
      - No image has been loaded yet
      - 'Unsupported image format:'
      - Only supports loading YUV_420_888
    cause: The TensorImage is empty, or was given data in a shape or format that it does not take.
    fix: Load an ARGB_8888 bitmap, or a buffer shaped height x width x 3.
  llm-bundle:
    text:
      - Error building tflite model
      - Unable to open zip archive
      - Invalid magic number. Expected 'LITERTLM'
      - Failed to parse LlmMetadata
      - Unsupported or unknown file format
      - Unsupported file format, expected
      - signature_keys.begin(), signature_keys.end()
    cause: The file is not a model bundle that this runtime reads, or its download is incomplete.
    fix: Use a .task or .litertlm file made for this runtime's version, and compare its size with the original's.
