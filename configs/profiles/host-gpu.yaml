format: 1
extends: host
description: x86-64 Linux, with the OpenCL delegate
delegates: [gpu]
proven: run
