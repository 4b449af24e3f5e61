format: 1
description: An x86-64 PC
arches:
  x86_64:
    core: any x86-64 core with SSE4.2
    isa: x86-64-v2
    features: [sse2, sse3, ssse3, sse4.1, sse4.2, popcnt]
    # TFLite's own vector code needs SSE4.1.
    copts: [-msse4.2]
    profile: host
    qemu_cpu: Nehalem
