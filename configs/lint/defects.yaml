format: 1
description: Combinations that are known to fail, or to compute wrong results
defects:
  ruy-armv7-dirty-register:
    before: "2.3"
    arches: [armv7]
    flags: [--define=tflite_with_ruy=true, --copt=-DTFLITE_WITH_RUY_GEMV]
    reason: >-
      Before TensorFlow 2.3, ruy's 8-bit ARMv7 kernel does not zero the accumulator q7, so
      results are wrong whenever the host program leaves a value there
      (https://github.com/tensorflow/tensorflow/issues/39509).
    fix: Use TensorFlow 2.3 or later, or turn features.ruy and features.ruy_gemv off.
  xnnpack-elinux-armhf:
    since: "2.10"
    before: "2.12"
    arches: [armv7]
    toolchains: [arm-gcc8]
    flags: [--define=tflite_with_xnnpack=true]
    reason: >-
      XNNPACK does not compile with --config=elinux_armhf in TensorFlow 2.10 and 2.11
      (https://github.com/tensorflow/tensorflow/issues/58745).
    fix: "Add `delegates: {remove: [xnnpack]}`, or use another TensorFlow version."
  fast-math:
    flags: [--copt=-ffast-math, --copt=-Ofast, --copt=-ffinite-math-only]
    severity: warning
    reason: >-
      This flag lets the compiler assume that no value is infinite, but TFLite uses infinity
      as the bound of an unbounded activation.
    fix: Use -funsafe-math-optimizations if you want reassociation, and check with `parity`.
