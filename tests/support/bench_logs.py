"""Lines that benchmark_model has printed over the years, from public bug reports."""

_START_2019 = """\
STARTING!
The number of items in --input_layer_shape (1,16,19,26:1:1,2048:1,2048, with 4 items) must match \
the number of items in --input_layer (input_node,previous_state_c,previous_state_h, with 3 items).
Num threads: [1]
Graph: [/sdcard/output_graph.tflite]
"""
GPU_2019 = f"""{_START_2019}\
INFO: Created TensorFlow Lite delegate for GPU.
ERROR: Next operations are not supported by GPU delegate:
CUSTOM AudioSpectrogram: Operation is not supported.
CUSTOM Mfcc: Operation is not supported.
SPLIT: Operation is not supported.
First 5 operations will run on the GPU, and the remaining 18 on the CPU.
INFO: Replacing 5 node(s) with delegate (TfLiteGpuDelegate) node.
Applied GPU delegate.
Initialized session in 21888ms
count=13 first=81932 curr=30012 min=28637 max=81932 avg=39952.8 std=15000
count=50 first=30008 curr=30004 min=29733 max=30206 avg=29980 std=104
Average inference timings in us: Warmup: 39952.8, Init: 21888050, no stats: 29980
"""
CPU_2019 = f"""{_START_2019}\
Initialized session in 5.098ms
count=51 first=63770 curr=8275 min=8260 max=63770 avg=9872.57 std=7754
count=119 first=8354 curr=8297 min=8251 max=11718 avg=8448.37 std=641
Average inference timings in us: Warmup: 9872.57, Init: 5098, no stats: 8448.37
"""
PROFILE_2019 = """\
Average inference timings in us: Warmup: 27917.4, Init: 21528106, no stats: 23313.5
============================== Run Order ==============================
 [node type] [start] [first] [avg ms] [%] [cdf%] [mem KB] [times called] [Name]
 DELEGATE 0.000 21.227 21.287 91.329% 91.329% 0.000 1 [BiasAdd]
 SPLIT 21.287 0.015 0.013 0.056% 91.385% 0.000 1 [split, split:1]
 Mfcc 22.862 0.389 0.447 1.917% 99.995% 0.000 1 [Mfcc]

============================== Top by Computation Time ==============================
 [node type] [start] [first] [avg ms] [%] [cdf%] [mem KB] [times called] [Name]
 DELEGATE 0.000 21.227 21.287 91.329% 91.329% 0.000 1 [BiasAdd]

Timings (microseconds): count=43 first=23150 curr=23055 min=22906 max=26011 avg=23307.6 std=486
Memory (bytes): count=0
"""
PROFILE_2_14 = """\
INFO: Inference timings in us: Init: 530, First inference: 90, Warmup (avg): 80, Inference (avg): 70
INFO: Profiling Info for Benchmark Initialization:
============================== Run Order ==============================
\t[node type]\t[first]\t[avg ms]\t[%]\t[cdf%]\t[mem KB]\t[times called]\t[Name]
\tAllocateTensors\t0.1\t0.1\t100.000%\t100.000%\t0.000\t1\tAllocateTensors/0

INFO: Operator-wise Profiling Info for Regular Benchmark Runs:
============================== Run Order ==============================
\t[node type]\t[first]\t[avg ms]\t[%]\t[cdf%]\t[mem KB]\t[times called]\t[Name]
\tConvolution (NHWC, F32) IGEMM\t0.03\t0.025\t71.000%\t71.000%\t0.000\t2\t[my stem]:0
"""
TF_1_13 = """\
count=1 curr=4385333
count=50 first=105224 curr=151561 min=87415 max=197387 avg=116375 std=28964
Average inference timings in us: Warmup: 4.38533e+06, Init: 31021, no stats: 116375
"""
ANDROID_APP = (
    "05-31 10:31:13.037 21767 21767 I tflite  : "
    "Average inference timings in us: Warmup: 83235, Init: 38467, Inference: 79760.9\n"
)
TF_2020 = """\
Inference timings in us: Init: 870557, First inference: 130565, Warmup (avg): 122373, \
Inference (avg): 119375
Memory footprint delta from the start of the tool (MB): init=8.97656 overall=18.7227
"""
PERCENTILES = """\
INFO: count=50 first=1249964 curr=1240143 min=1238588 max=1252566 avg=1.24027e+06 std=2565 \
p5=1238753 median=1239807 p95=1247415
INFO: Inference timings in us: Init: 5579, First inference: 1357602, Warmup (avg): 1.3576e+06, \
Inference (avg): 1.24027e+06
"""
LITERT = """\
========== BENCHMARK RESULTS ==========
INFO: [benchmark_litert_model.h:94] Model initialization: 23744.73 ms
INFO: [benchmark_litert_model.h:96] Warmup (first):       7441.04 ms
INFO: [benchmark_litert_model.h:100] Inference (avg):      7430.20 ms (10 runs)
INFO: [benchmark_litert_model.h:104] Inference (min):      7416.40 ms
INFO: [benchmark_litert_model.h:108] Inference (std):      9.92
"""
