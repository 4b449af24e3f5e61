format: 1
description: Android's Neural Networks API, which TFLite links into every Android build
systems: [android]
headers: ["{lite}/delegates/nnapi/nnapi_delegate_c_api.h"]
headers_since: "2.14"
use:
  speech: true
  symbols:
    create: TfLiteNnapiDelegateCreate
    delete: TfLiteNnapiDelegateDelete
    defaults: TfLiteNnapiDelegateOptionsDefault
    fields:
      # allow_fp16, which follows two numbers and three pointers.
      - {word: 5, word_64_bit: 9, value: 1, precision: fp16}
  c_lines:
    fp32:
      - TfLiteNnapiDelegateOptions settings = TfLiteNnapiDelegateOptionsDefault();
      - TfLiteDelegate* delegate = TfLiteNnapiDelegateCreate(&settings);
    fp16:
      - TfLiteNnapiDelegateOptions settings = TfLiteNnapiDelegateOptionsDefault();
      - settings.allow_fp16 = 1;
      - TfLiteDelegate* delegate = TfLiteNnapiDelegateCreate(&settings);
  benchmark_flags:
    any: {use_nnapi: true}
    fp32: {nnapi_allow_fp16: false}
    fp16: {nnapi_allow_fp16: true}
signs:
  in_binary: [TfLiteNnapiDelegate]
