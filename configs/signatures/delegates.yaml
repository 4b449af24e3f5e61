format: 1
description: The GPU, NNAPI, Hexagon, XNNPACK and the Edge TPU
signatures:
  edgetpu-not-applied:
    text:
      - 'unresolved custom op: edgetpu-custom-op'
      - custom op for name 'edgetpu-custom-op
    cause: The model was compiled for the Edge TPU, and the interpreter has no Edge TPU delegate.
    fix: Pass load_delegate('libedgetpu.so.1') to the interpreter, or use the model from before edgetpu_compiler.
  edgetpu-runtime-mismatch:
    text:
      - Unsupported data type in custom op handler
      - Package requires runtime version
      - 'Failed to prepare for TPU. Failed precondition: Package'
      - 'Unsupported data type: 0Node'
      - Did you miss a custom op or delegate?
    pattern: ^(?!.*Did you miss)|EdgeTpuDelegateForCustomOp
    cause: The Edge TPU library does not match the TFLite runtime, or the compiler of the model.
    fix: Use a libedgetpu and a runtime that were built from one TensorFlow release, and a model no newer.
  edgetpu-link-lost:
    text: [HandleQueuedBulkIn transfer in failed, "USB transfer error", "Transfer on tag "]
    cause: The USB link to the Edge TPU broke, usually for lack of power or through a poor cable.
    fix: Use a powered hub or another USB 3 cable, and the standard-speed libedgetpu.
    environment: true
  edgetpu-unavailable:
    text:
      - Failed to load delegate from
      - No EdgeTPU was detected
      - No Edge TPU device detected
      - No Edge TPU found
      - Failed to find Edge TPU
      - Could not find any Edge TPU
      - No EdgeTPU device found
    pattern: '(?i)edge ?tpu'
    cause: The Edge TPU library found no device that this process may open.
    fix: >-
      Check lsusb or /dev/apex_0, the plugdev or apex group, that a container is given the device,
      and that nothing else holds it. Plug it in again after installing libedgetpu.
    environment: true
    symptom: true
  edgetpu-busy:
    text:
      - Failed to open device
      - Device open failed
      - Error in device opening
      - Failed to retrieve TPU context
    pattern: ^(?!.*Could not (?:partition|map) page).*(?i:apex|usb|tpu)
    cause: The Edge TPU could not be opened. Another process holds it, this user lacks permission, or its driver failed.
    fix: Stop the other process, check the apex or plugdev group, and plug it in again.
    environment: true
  dynamic-tensors:
    text: only supports static-sized tensors
    pattern: ^(?!.*WARNING)
    cause: The model has tensors whose size is only known while it runs, which the delegate rejects.
    fix: Convert it with fixed shapes, or run it without the delegate.
    survivable: true
  opencl-missing:
    text: [Can not open OpenCL library, OpenCL library not loaded]
    cause: The GPU delegate found no libOpenCL.so.
    fix: >-
      Install an OpenCL driver under that name. From Android 12 on, an app must also list it in
      its manifest with uses-native-library.
    weak: true
  opencl-undeclared:
    text: Can not open OpenCL library
    pattern: 'libOpenCL[\w-]*\.so" not found'
    cause: libOpenCL.so is not declared in the app's manifest, which Android 12 and later demand, or the phone has none.
    fix: Add <uses-native-library android:name="libOpenCL.so" android:required="false"/> under <application>.
  gpu-batch:
    text: ["Batch size mismatch, expected", Only identical batch dimension is supported]
    cause: The batch size changes within the graph, which the GPU delegate's OpenGL back end refuses.
    fix: Keep the first axis the same in every tensor, or use OpenCL or the CPU. `inspect` names the operator.
  gpu-no-display:
    text:
      - eglGetDisplay
      - eglInitialize
      - Unable to initialize EGL
      - eglChooseConfig
      - eglCreateContext
    pattern: ^(?!.*(?:undefined |undeclared|not declared|unresolved external)).*?(?i:error|fail|unable|EGL_NOT)
    cause: EGL did not start, so this process has no GPU driver or no display.
    fix: Install the EGL driver and give a container the GPU's device, or run on the CPU.
    environment: true
  nnapi-driver:
    text: "NN API returned error "
    pattern: 'returned error (?P<code>\w+)'
    cause: The phone's NNAPI driver refused the model or failed on it, with {code}.
    fix: Use XNNPACK or the GPU on this phone, or name another accelerator.
  hexagon-libraries:
    text: [Failed to fetch Hexagon NN version, Failed to load libhexagon_interface, Hexagon Delegate is not supported, "does not support Hexagon delegate"]
    cause: The Hexagon libraries are missing or of different versions, or this phone does not allow access to its DSP.
    fix: Ship libhexagon_interface.so with the libhexagon_nn_skel files of its version, and give their folder.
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
    text:
      - Failed to build program executable
      - Shader compilation failed
      - Program is not properly linked
    cause: The GPU's driver could not compile one of the delegate's kernels.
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
    text:
      - 'TfLiteGpuDelegate Init: '
      - 'GpuDelegate Prepare: '
      - 'GpuDelegate Invoke: '
      - 'MetalDelegate Prepare: '
    pattern: '^(?!.*Prepare: delegate is not initialized)|Init: '
    cause: The GPU delegate cannot set this model up, for the reason in the line.
    fix: Run `inspect` on the model, and change or keep on the CPU the operator in question.
    general: true
  delegate-failed:
    text:
      - 'Failed to apply '
      - Error applying delegate
    pattern: (?:Failed to apply|Error applying) (?:the default TensorFlow Lite )?(?P<delegate>\w+ )?delegate
    cause: The {delegate}delegate could not take the model.
    fix: Run `inspect` on the model, and confirm that it runs without the delegate.
    general: true
    symptom: true
  delegate-unused:
    text: the model graph will not be executed by the delegate
    cause: The delegate took no node, so the results and the times are the CPU's.
    fix: Run `inspect` to see which operators it rejects; --require_full_delegation makes it fail.
    weak: true
  graph-immutable:
    text: is disallowed when graph is immutable
    cause: A delegate made the graph immutable, and the graph was then resized or given another delegate.
    fix: Resize the inputs first, and apply one delegate, once.
  xnnpack-runtime:
    text:
      - failed to create XNNPACK runtime
      - failed to setup XNNPACK runtime
      - failed to invoke XNNPACK runtime
    cause: XNNPACK took a part of the graph and then could not run it. The message does not say why, and the fault may be the library's.
    fix: Run `parity --reduce` on the model to find the operator. Until then, turn the default delegate off.
  xnnpack-shape:
    text:
      - failed to reshape runtime
      - XNNPack delegate failed to reshape
      - failed to reshape XNNPACK
      - failed to define
      - failed to delegate
      - failed to prepare XNNPACK
    pattern: '(?i)xnnpack|reshape runtime|failed to delegate \w+ node #'
    cause: XNNPACK cannot run the graph with these shapes or types.
    fix: Keep the shapes that the model was converted with, or turn the default delegate off.
  delegate-entry-point:
    text: tflite_plugin_create_delegate
    pattern: undefined symbol|not found
    cause: The library is not an external delegate, so it cannot be loaded as one.
    fix: Build it with the external delegate interface, which exports tflite_plugin_create_delegate.
  delegate-not-built:
    text:
      - 'undefined symbol: TfLite'
      - undefined reference to `TfLite
      - undefined reference to 'TfLite
      - Failed to lookup symbol 'TfLite
    pattern: TfLite(?P<delegate>Gpu|XNNPack|Hexagon|CoreMl|Nnapi|External)Delegate(?!.*RTLD_DEFAULT)
    cause: The TFLite library in use was built without the {delegate} delegate.
    fix: Use a build that has it, or link the delegate's own library too.
  gpu-resources:
    text:
      - Failed to create 2D texture
      - Out of resources
      - Out of host memory
      - GL_OUT_OF_MEMORY
      - Memory object allocation failure
      - Failed to allocate device memory
      - Invalid work group size
    pattern: (?i)gpu|\bcl[A-Z]|GL_|OpenCL
    cause: The model needs more memory or larger textures than this GPU's driver gives.
    fix: Use smaller inputs or fp16, or run this model on the CPU.
  gpu-too-old:
    text: OpenGL ES 3.1 or above is required
    cause: The GPU delegate needs OpenGL ES 3.1 or OpenCL, and this device or emulator has neither.
    fix: Ask the CompatibilityList first, and fall back to the CPU.
    environment: true
  nnapi-accelerator:
    text: Could not find the specified NNAPI accelerator
    cause: This phone has no NNAPI accelerator of that name.
    fix: Choose one of those that the line lists.
  edgetpu-driver:
    text:
      - Could not map pages
      - RAM did not enable within timeout
      - Failed to execute request. Deadline exceeded
      - Couldn't initialize interrupts
      - Couldn't reinit interrupts
      - Could not partition page table
      - Page table init timed out
    cause: The Edge TPU's driver or its link to the host failed.
    fix: Look in dmesg. For PCIe, check the gasket driver, the page size and power saving; for USB, the power.
    environment: true
  npu-model:
    text:
      - TF_LITE_AUX not found in the model
      - 'unresolved custom op: DISPATCH_OP'
      - Model requires one of [
      - backend constraint mismatch
      - 'unresolved custom op: ethos-u'
      - 'unresolved custom op: NeutronGraph'
    cause: The model was not made for this back end. An NPU needs a model compiled for it, and such a model runs nowhere else.
    fix: Use the model's file for this chip with its NPU back end, or the plain file with the CPU or GPU.
  npu-runtime:
    text:
      - No usable Dispatch runtime found
      - Failed to initialize Dispatch API
      - No dispatch library found
      - Unsupported dispatch runtime version
      - Failed to set up QNN manager
      - Qnn System library version
      - Failed to load skel
    pattern: ^(?!.*Qnn System library version)|mismatch|not supported
    cause: The NPU's dispatch library or its vendor's libraries are missing, or not of this LiteRT's version or for this chip.
    fix: Ship those of one release for this chip, unpacked (useLegacyPackaging), and give LiteRT their folder.
  opencl-fallback:
    text: OpenCL library not loaded
    pattern: Exception
    cause: The GPU delegate found no OpenCL, and its OpenGL back end could not run the model.
    fix: List libOpenCL.so in the manifest with uses-native-library, use a current TFLite, and fall back to the CPU.
    survivable: true
  gpu-operator:
    text:
      - operations are not supported by GPU delegate
      - operations are not supported by the GPU delegate
    pattern: Exception
    cause: The model has operators that the GPU delegate lacks, and setting up the rest failed.
    fix: Run `inspect` on the model to see them; replace them, or run it on the CPU.
    survivable: true
  xnnpack-cpu:
    text:
      - Failed to initialize XNNPACK
      - XNNPACK initialization failed
      - failed to initialize XNNPACK
    cause: XNNPACK does not support this CPU, or cannot read its description.
    fix: Use a build without XNNPACK, or make /proc/cpuinfo and /sys readable.
  delegate-load:
    text:
      - Failed to load delegate from
      - Unable to load external delegate from
    cause: The delegate's library could not be loaded, or found no device.
    fix: Check its path and `ldd` on it, its driver, and that it was built for this TFLite's version.
    general: true
    symptom: true
  nnapi-unavailable:
    text:
      - NNAPI acceleration is unsupported on this platform
      - NNAPI doesn't support tensors with rank 0
      - NNAPI only supports
    cause: NNAPI is not on this system, or cannot take this model.
    fix: Use XNNPACK or the GPU delegate.
    survivable: true
  hexagon-rejected:
    text:
      - hexagon_nn_config failed
      - 'Failed: Failed to prepare graph'
      - 'Failed: Failed to execute graph'
      - Hexagon graph ID is invalid
    cause: The Hexagon DSP refused the session or the graph.
    fix: Check that the hexagon_nn libraries are of one version and the model is 8-bit, or use NNAPI or the GPU.
  gpu-timeout:
    text: The timeout was reached while reading back data
    cause: The GPU did not return its results in time.
    fix: Use a smaller model or a shorter input, update the GPU's driver, or run on the CPU.
  npu-graph:
    text:
      - Create tensor fail
      - Map axis failed
      - Failed to verify graph
      - Verify graph fail
      - 'TfLiteArmnnDelegate: Exception'
    cause: The vendor's delegate cannot build this graph. It lacks an operator or a shape, or does not match its driver.
    fix: Try a plain 8-bit MobileNet. If that fails too, use the delegate and the driver of one release.
  armnn-backend:
    text:
      - None of the preferred backends
      - No known backend specified
    cause: This Arm NN was built without the back end that was asked for, or cannot load it.
    fix: Build it with NEON or OpenCL, or name a back end that the line lists.
