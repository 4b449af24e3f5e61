format: 1
description: Optimised CPU kernels, linked into each product
systems: [linux, android, apple]
since: "2.3"
headers: ["{lite}/delegates/xnnpack/xnnpack_delegate.h"]
flags:
  any: [--define=tflite_with_xnnpack=true]
flags_when_absent: [--define=tflite_with_xnnpack=false]
trees: [xnnpack]
use:
  portable: true
  python_default: true
  symbols:
    create: TfLiteXNNPackDelegateCreate
    delete: TfLiteXNNPackDelegateDelete
    defaults: TfLiteXNNPackDelegateOptionsDefault
    # The older options struct is so small that it is returned in registers, which the runner cannot read.
    defaults_since: "2.14"
    fields:
      - {word: 0, value: threads}
      # Its flags: signed and unsigned 8-bit operators, and forced fp16.
      - {word: 1, later_word: 2, bits: 3}
      - {word: 1, later_word: 2, bits: 4, precision: fp16}
  c_lines:
    fp32:
      - TfLiteXNNPackDelegateOptions settings = TfLiteXNNPackDelegateOptionsDefault();
      - settings.num_threads = {threads};
      - TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(&settings);
    fp16:
      - TfLiteXNNPackDelegateOptions settings = TfLiteXNNPackDelegateOptionsDefault();
      - settings.num_threads = {threads};
      - settings.flags |= TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16;
      - TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(&settings);
  benchmark_flags:
    any: {use_xnnpack: true}
    fp32: {xnnpack_force_fp16: false}
    fp16: {xnnpack_force_fp16: true}
  # By default, newer runtimes give XNNPACK the nodes that no other delegate took.
  benchmark_flags_when_unused: {use_xnnpack: false}
signs:
  in_binary: [TfLiteXNNPackDelegate]
