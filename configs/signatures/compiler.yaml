format: 1
description: Compilers, assemblers and linkers
signatures:
  fp16-format:
    text: ["unknown type name 'float16x", "unknown type name '__fp16", "unknown type name 'float16_t"]
    cause: GCC for 32-bit ARM hides its half-precision types until a format is chosen.
    fix: Add -mfp16-format=ieee to copts.
  march-native:
    text:
      - does not support '-march=native'
      - "unrecognized -march target: native"
      - unknown value 'native' for
      - unsupported argument 'native' to option
    cause: -march=native reached a cross compiler, usually through --config=opt.
    fix: Drop --config=opt and keep -c opt, or take the flag out of CC_OPT_FLAGS.
  compiler-too-old:
    text:
      - invalid feature modifier
      - does not support '-march=armv8
      - "' does not support feature '"
      - unknown architectural extension
      - unknown value 'armv8
      - "unrecognized -march target: armv8"
      - "unknown argument: '-mavx"
      - "unknown argument: '-mamx"
      - "line option '-mavx"
      - "line option '-mamx"
      - unsupported instruction `vpdp
      - "no such instruction: `vpdp"
    cause: The toolchain is older than a CPU extension that XNNPACK compiles kernels for.
    fix: >-
      Use a newer toolchain, or turn that family off, as with --define=xnn_enable_arm_i8mm=false
      (CMake: -DXNNPACK_ENABLE_ARM_I8MM=OFF). Each family has a switch of its own.
  instruction-not-enabled:
    text: [selected processor does not support, selected FPU does not support, "error: instruction requires: "]
    cause: The assembler refuses an instruction that -march, -mcpu and -mfpu do not allow.
    fix: >-
      Remove a global -mcpu or -march that overrides a kernel's own, or use newer binutils.
      For XNNPACK's vsdot, --define=xnn_enable_arm_dotprod=false leaves those kernels out.
  intrinsic-not-enabled:
    text: [target specific option mismatch, NEON support not enabled, NEON intrinsics not available, "requires target feature '"]
    cause: The code uses vector intrinsics that the compiler's flags do not enable.
    fix: Add the board's flags, such as -mfpu=neon-vfpv4 for ARMv7 or -msse4.2 for x86-64.
  vector-conversions:
    text: ["error: incompatible type", "error: cannot convert '"]
    pattern: "(?:argument \\d+ of 'v\\w+_[usf]\\d+'|'u?int\\d+x\\d+_t')"
    cause: The NEON code mixes vector types, which this GCC does not convert by itself.
    fix: Add -flax-vector-conversions to copts.
  thumb1-hard-float:
    text: [Thumb-1 hard-float VFP ABI, "Thumb-1 'hard-float' VFP ABI"]
    cause: The compiler defaults to Thumb, which has no floating point on ARMv6.
    fix: Add -marm, and use a toolchain whose own libraries are built for ARMv6.
  hard-float-without-fpu:
    text: selected architecture lacks an FPU
    cause: -march replaced the compiler's default, and with it the FPU that hard-float needs.
    fix: Add -mfpu beside -march, such as -mfpu=neon-vfpv4.
  flag-for-another-cpu:
    text: ["line option '-m", "unsupported option '-m"]
    pattern: (?:unrecognized command.line|unsupported) option '(?P<flag>-m[^']*)'
    cause: >-
      {flag} reached a compiler for another CPU: target flags leaked into host tools, or the host's
      compiler was taken for the target.
    fix: Keep it out of --host_copt and of other architectures, and check --crosstool_top.
    general: true
  unknown-flag:
    text: ["error: unrecognized command", "error: unknown argument: "]
    pattern: "'(?P<flag>-[^']*)'"
    cause: The compiler does not know {flag}.
    fix: Correct or remove it, or use the compiler and version that it is meant for.
    general: true
  missing-standard-include:
    text: ["'numeric_limits' is not a member", "int8_t' ", "int16_t' ", "int32_t' ", "int64_t' "]
    pattern: "error: '(?:numeric_limits' is not|u?int\\d+_t' (?:does not name|has not been|was not|in namespace))"
    cause: The source relies on a standard header that newer GCCs no longer include by the way.
    fix: Use a compiler as old as the source, or add `-include limits -include cstdint` to cxxopts.
  cxx-standard:
    text: ["C++ versions less than C++", "requires compiler and library support for the ISO C++"]
    cause: The code is compiled as an older C++ than it needs.
    fix: Add -std=c++17 to cxxopts and to --host_cxxopt, and remove any older -std.
  abseil-variant:
    text: "absl::holds_alternative"
    pattern: "error: "
    cause: This abseil was built with its own variant type, while TFLite expects std::variant.
    fix: Build abseil from source with the same -std as TFLite.
  flatbuffers-version:
    text: Non-compatible flatbuffers version included
    pattern: "error: "
    cause: The FlatBuffers headers are not the version that generated the schema's header.
    fix: Use the FlatBuffers release that the tree pins, or generate the header again.
  opencl-headers:
    text: "cl_ndrange_kernel_command_properties_khr'"
    cause: The OpenCL headers are newer than the GPU delegate's code.
    fix: Use the headers that the tree pins; Debian 12's fit TensorFlow 2.14.
  xnnpack-api:
    text: ["error: 'xnn_"]
    pattern: "error: '(?P<name>xnn_\\w+)' (?:was not declared|undeclared)"
    cause: This XNNPACK has no {name}; it is not the version that TFLite was written for.
    fix: Use the commit that the tree pins, or try --define=tflite_kernel_use_xnnpack=false.
  gl-headers:
    text: ["fatal error: EGL/", "fatal error: GLES", "fatal error: X11/", "error: 'EGL/", "error: 'GLES"]
    cause: The GPU delegate includes OpenGL or X11 headers that the sysroot lacks.
    fix: Install the EGL and GLES headers, and add -DEGL_NO_X11 -DCL_DELEGATE_NO_GL for OpenCL only.
  soft-float-headers:
    text: ["fatal error: gnu/stubs-", "error: 'gnu/stubs-"]
    cause: The flags choose another float ABI or word size than the sysroot has.
    fix: Use -mfloat-abi=hard with a gnueabihf toolchain, and check --sysroot.
  missing-header:
    text: ["fatal error: "]
    pattern: "fatal error: '?(?P<header>[^\\s':]+)(?:: No such file|' file not found)"
    cause: The compiler cannot find {header}.
    fix: Add the dependency or the sysroot package that has it, for the target's architecture.
    general: true
  warning-as-error:
    text: "[-Werror"
    pattern: 'error: .*\[-Werror[=,](?:-W)?(?P<warning>[\w+-]+)'
    cause: The warning {warning} is treated as an error.
    fix: Correct the code, or add -Wno-error={warning} to copts.
    general: true
  redefinition:
    text: "error: redefinition of "
    cause: One translation unit defines the same name twice.
    fix: Look for two versions of a header, or for source files that were merged into one unit.
    general: true
  compiler-crash:
    text: ["internal compiler error: ", "frontend command failed due to signal"]
    cause: The compiler crashed.
    fix: Try another compiler version or a lower -O level. If it moves between files, test the RAM.
    general: true
  compiler-missing:
    text: ["execvp(", "cannot execute 'cc1", "error trying to exec 'cc1"]
    pattern: "No such file or directory|cannot execute 'cc1"
    cause: The compiler, or a program that it needs, is not where the toolchain says.
    fix: Install it in the image. A prebuilt 32-bit compiler also needs the 32-bit C library.
  host-tool-for-target:
    text: ['Syntax error: "(" unexpected', "Syntax error: word unexpected"]
    pattern: '(?:^|/)(?:bazel-out|external)/'
    cause: A shell is reading a build tool as a script, which suggests it was built for the target.
    fix: Keep the cross compiler out of the host's configuration; check --host_crosstool_top.
  libatomic:
    text: ["undefined reference to `__atomic_", "undefined symbol: __atomic_"]
    cause: The code calls libatomic for wide atomics, but is not linked with it.
    fix: Add -latomic to linkopts.
  string-abi:
    text: ["undefined reference to `", "undefined symbol: "]
    pattern: 'undefined (?:reference to|symbol:) .*(?:__cxx11|abi:cxx11|B5cxx11|__ndk1|std::string\b)'
    cause: >-
      A C++ function that takes or returns a string is missing. If its library is linked, the two
      sides disagree on the string ABI or on the C++ library.
    fix: Build both with the same C++ library and -D_GLIBCXX_USE_CXX11_ABI; `audit` shows which.
  float-abi:
    text: [uses VFP register arguments, "incompatible Tag_ABI_VFP_args"]
    cause: Hard-float and soft-float objects are being linked together.
    fix: Compile everything with one -mfloat-abi; Raspberry Pi OS needs hard, Android softfp.
  object-for-another-cpu:
    text: [file in wrong format, Relocations in generic ELF, is incompatible with aarch64, is incompatible with armelf, is incompatible with elf, file format not recognized]
    cause: The linker was given a file for another architecture.
    fix: Check that file with `audit --file`, and keep the host's libraries off the link path.
  not-position-independent:
    text: recompile with -fPIC
    cause: An object that is not position-independent is going into a shared library.
    fix: Compile it with -fPIC, or pass --force_pic to Bazel.
  branch-out-of-range:
    text: [relocation truncated to fit, " out of range: "]
    pattern: 'relocation (?:truncated|R_)'
    cause: The binary is too large for its branches or offsets.
    fix: Build with -c opt, or leave out operators or the Flex delegate.
  nativewindow:
    text: cannot find -lnativewindow
    cause: The GPU delegate links a library that only Android has, from API level 26.
    fix: On Linux, remove it from delegates/gpu/build_defs.bzl. On Android, raise the API level.
  missing-library:
    text: [cannot find -l, unable to find library -l]
    pattern: find (?:library )?-l(?P<library>[\w+.-]+)
    cause: The linker cannot find lib{library} for the target's architecture.
    fix: Add its development package to the sysroot, or remove -l{library}.
    general: true
  duplicate-symbol:
    text: [multiple definition of, "error: duplicate symbol: "]
    cause: Two objects define the same symbol.
    fix: Link each library once. Old C code needs -fcommon from GCC 10 on.
    general: true
  undefined-reference:
    text: ["undefined reference to ", "error: undefined symbol: "]
    pattern: "undefined (?:reference to [`']|symbol: )(?P<symbol>[^']+)"
    cause: Nothing on the link line defines {symbol}.
    fix: Add the library that does, after the objects that use it.
    general: true
