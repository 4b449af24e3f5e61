format: 1
extends: host
description: x86-64 Linux with AddressSanitizer and UBSan, for finding faults
products: {replace: [libtensorflowlite_c]}
copts:
  - -O1
  - -fsanitize=address
  - -fsanitize=undefined
  # The vector code loads from any address and shifts negative numbers. x86 and GCC define both.
  - -fno-sanitize=alignment
  - -fno-sanitize=shift-base
  - -fno-omit-frame-pointer
linkopts: [-fsanitize=address, -fsanitize=undefined]
