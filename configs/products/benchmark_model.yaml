format: 1
description: TFLite's benchmark tool
label: //{lite}/tools/benchmark:benchmark_model
role: benchmark
