format: 1
description: Compilers and assemblers
signatures:
  fp16-format:
    text: ["unknown type name 'float16x", "unknown type name '__fp16", "unknown type name 'float16_t"]
    cause: GCC for 32-bit ARM hides its half-precision types until a format is chosen.
    fix: Add -mfp16-format=ieee to {copts}.
  march-native:
    text:
      - does not support '-march=native'
      - "unrecognized -march target: native"
      - unknown value 'native' for
      - unsupported argument 'native' to option
    cause: -march=native reached a cross compiler.
    fix: Take it out of {copts}, and name the target's own architecture.
    fix_for:
      bazel: Drop --config=opt and keep -c opt, or take the flag out of CC_OPT_FLAGS.
  compiler-too-old:
    text:
      - invalid feature modifier
      - does not support '-march=armv8
      - ''' does not support feature '''
      - unknown architectural extension
      - unknown value 'armv8
      - 'unrecognized -march target: armv8'
      - 'unknown argument: ''-mavx'
      - 'unknown argument: ''-mamx'
      - line option '-mavx
      - line option '-mamx
      - unsupported instruction `vpdp
      - 'no such instruction: `vpdp'
      - 'no such instruction: `v'
      - bad instruction `vsdot
      - bad instruction `vudot
      - unknown mnemonic `sdot
      - unknown mnemonic `udot
      - unknown mnemonic `smmla
      - unknown architecture `armv8
      - unrecognized argument in option '-march=armv8
      - option '-march=armv8
      - unknown value 'armv9
      - invalid arch name '-march=armv
      - unsupported argument 'armv8
      - bad value ('skylake
      - line option '-mgfni
      - 'unknown argument: ''-mgfni'
      - unknown mnemonic `bf
      - unknown mnemonic `usdot
      - unknown architecture `armv9
    pattern: '^(?!.*no such instruction: `v(?!pdp|\w+ .*%[xyz]mm))(?!.*''-mavx(?:2|512(?:f|cd|bw|dq|vl))?'')(?!.*(?:arm|aarch64|riscv|mips|powerpc)[\w.+-]*: error: .*''-m(?:avx|amx|gfni))(?!.*''-march=armv[5-7])'
    cause: The toolchain is older than a CPU extension that XNNPACK compiles kernels for.
    fix: >-
      Use a newer toolchain, or turn that family off, as with --define=xnn_enable_arm_i8mm=false
      (CMake: -DXNNPACK_ENABLE_ARM_I8MM=OFF). Each family has a switch of its own.
    fix_for:
      bazel: Use a newer toolchain, or turn that family off, as with --define=xnn_enable_arm_i8mm=false.
      cmake: Use a newer toolchain, or turn that family off, as with -DXNNPACK_ENABLE_ARM_I8MM=OFF.
  instruction-not-enabled:
    text: [selected processor does not support, selected FPU does not support, "error: instruction requires: "]
    cause: The assembler refuses an instruction that -march, -mcpu and -mfpu do not allow.
    fix: >-
      Remove a global -mcpu or -march that overrides a kernel's own, or use newer binutils.
    fix_for:
      bazel: >-
        Remove a global -mcpu or -march that overrides a kernel's own, or use newer binutils.
        For XNNPACK's vsdot, --define=xnn_enable_arm_dotprod=false leaves those kernels out.
      cmake: >-
        Take -mcpu and -march out of {copts}, or use newer binutils. For XNNPACK's vsdot,
        -DXNNPACK_ENABLE_ARM_DOTPROD=OFF leaves those kernels out.
  intrinsic-not-enabled:
    text: [target specific option mismatch, NEON support not enabled, NEON intrinsics not available, "requires target feature '"]
    pattern: ^(?!.*'(?:[^']* )?v\w+_(?:f16|bf16)\b.*option mismatch)
    cause: The code uses vector intrinsics that the compiler's flags do not enable.
    fix: Add the board's flags, such as -mfpu=neon-vfpv4 for ARMv7 or -msse4.2 for x86-64.
  vector-conversions:
    text:
      - 'error: incompatible type'
      - 'error: cannot convert '''
      - use '-flax-vector-conversions' to permit
      - use -flax-vector-conversions to permit
    pattern: (?:argument \d+ of 'v\w+_[usf]\d+'|'u?int\d+x\d+_t')|flax-vector
    cause: The NEON code mixes vector types, which this GCC does not convert by itself.
    fix: Add -flax-vector-conversions to {copts}.
  compiler-too-new:
    text: ["[-Wincompatible-pointer-types]", "[-Wimplicit-function-declaration]", "[-Wint-conversion]", "[-Wimplicit-int]", "[-Wincompatible-function-pointer-types]", "[-Wtemplate-body]", "[-Wmissing-template-arg-list-after-template-kw]", "[-Wenum-constexpr-conversion]"]
    pattern: '^(?!.*(?:function ''(?:_mm|v(?:ld1|st1|dot|cvtn|mmla|usdot)|__[su](?:xt|sat|add|sub|ml|mu|el)))).*?(?:error: .*\[-W(?P<warning>[\w-]+)\])'
    cause: 'This compiler refuses what older ones accepted or only warned about: {warning}.'
    fix: Add -Wno-error={warning} to {copts}, or use a compiler as old as the source. An undeclared function may also be one that the target lacks.
  sigstksz:
    text: ["call to 'max(long int, int)'", "SIGSTKSZ"]
    pattern: "error: "
    cause: SIGSTKSZ is not a constant from glibc 2.34 on, and this source is older.
    fix: Use a newer abseil or source tree, or build on a system as old as the source.
  out-of-registers:
    text:
      - '''asm'' operand has impossible constraints'
      - cannot be used in 'asm' here
      - cannot be used in asm here
      - inline assembly requires more registers
      - can't find a register in class
      - unable to find a register to spill
    cause: Inline assembly, such as ruy's for 32-bit ARM, needs more registers than are free.
    fix: Build with optimization, and add -marm -fomit-frame-pointer to {copts}.
  thumb1-hard-float:
    text: [Thumb-1 hard-float VFP ABI, "Thumb-1 'hard-float' VFP ABI"]
    cause: The compiler defaults to Thumb, which has no floating point on ARMv6.
    fix: Add -marm, and use a toolchain whose own libraries are built for ARMv6.
  hard-float-without-fpu:
    text: selected architecture lacks an FPU
    cause: -march replaced the compiler's default, and with it the FPU that hard-float needs.
    fix: Add -mfpu beside -march, such as -mfpu=neon-vfpv4.
  flag-for-another-cpu:
    text:
      - line option '-m
      - unsupported option '-m
      - 'unknown argument: ''-m'
      - ''' for -march'
      - ''' for ''-march'''
      - invalid arch name '
    pattern: (?:(?:unrecognized command.line|unsupported) option|unknown argument:|unknown value(?= 'armv[5-7])|invalid arch name) '(?P<flag>(?:-m|armv)[^']*)'
    cause: >-
      {flag} reached a compiler for another CPU: target flags leaked into host tools, or the host's
      compiler was taken for the target.
    fix: Check which compiler the failed command runs, and give it only its own CPU's flags.
    fix_for:
      bazel: Keep it out of --host_copt and of other architectures, and check --crosstool_top.
      cmake: Make CMAKE_SYSTEM_PROCESSOR, the compilers and {copts} name one CPU, in a new build folder.
    general: true
  unknown-flag:
    text:
      - 'error: unrecognized command'
      - 'error: unknown argument: '
      - "error: unsupported option '"
      - 'error: unrecognized argument in option'
      - error D8021
    pattern: "'(?P<flag>[-/][^']*)'"
    cause: The compiler does not know {flag}.
    fix: Correct or remove it, or use the compiler and version that it is meant for.
    general: true
  missing-standard-include:
    text:
      - '''numeric_limits'' is not a member'
      - 'int8_t'' '
      - 'int16_t'' '
      - 'int32_t'' '
      - 'int64_t'' '
      - no member named 'numeric_limits'
      - '''offsetof'' was not declared'
      - '''size_t'' does not name'
      - '''size_t'' has not been'
      - '''size_t'' was not declared'
      - '''memcpy'' was not declared'
      - '''memset'' was not declared'
      - '''strlen'' was not declared'
      - '''uintptr_t'''
      - '''runtime_error'' is not a member'
      - '''FLT_MAX'' was not'
      - '''INT_MAX'' was not'
    pattern: 'error: (?:no member named ''numeric_limits|''(?:numeric_limits'' is not|u?int\d+_t'' (?:does not name|has not been|was not|in namespace|is not a member)))|error: ''(?:offsetof|size_t|memcpy|memset|strlen|uintptr_t|runtime_error|FLT_MAX|INT_MAX)'' (?:was|does|has|is) not'
    cause: The source relies on a standard header that it does not include, and that this compiler does not include indirectly.
    fix: Use a compiler as old as the source, or add the header to {cxxopts}, as with `-include limits -include cstdint`.
  cxx-standard:
    text:
      - ''' in namespace ''std'''
      - ''' is not a member of ''std'''
      - C++ versions less than C++
      - requires compiler and library support for the ISO C++
      - is a C++17 extension
      - is a C++14 extension
      - only available with
      - ''': is not a member of ''std'''
      - requires at least C++
      - C++17 or later is required
      - are a C++14 extension
      - are a C++17 extension
      - are a C++11 extension
      - is a C++11 extension
      - are a C++1z extension
    pattern: '^(?!.*warning)(?:.*C\+\+|.*error(?: C\d+)?: .*(?:only available with|std:c\+\+|''(?:optional|variant|any|byte|string_view|make_unique|unique_ptr|clamp|exchange|apply|filesystem|\w*index_sequence|in_place\w*|(?!u?int|size_)\w+_[tv])'':? (?:in namespace|is not a member)))'
    cause: The code is compiled as an older C++ than it needs.
    fix: Add -std=c++17 to {cxxopts}, and remove any older -std.
    fix_for:
      bazel: Add -std=c++17 to {cxxopts}, and to --host_cxxopt; remove any older -std.
      cmake: Set CMAKE_CXX_STANDARD to 17, and remove any older -std.
  abseil-variant:
    text: "absl::holds_alternative"
    pattern: "error: "
    cause: This abseil was built with its own variant type, while TFLite expects std::variant.
    fix: Build abseil from source with the same -std as TFLite.
  flatbuffers-version:
    text:
      - Non-compatible flatbuffers version included
      - FLATBUFFERS_VERSION_MAJOR ==
      - no member named 'Verifier'
      - '''flatbuffers::Verifier::VerifyField'
      - call to 'VerifyField'
      - ::VerifyField<
      - '''IsOutRange'' is not a member of ''flatbuffers'''
      - no member named 'IsOutRange'
      - '''FLATBUFFERS_FINAL_CLASS'
    pattern: '(?i)error(?: C\d+)?: |\(Xcode\): '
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
    fix: Use the commit that the tree pins.
    fix_for:
      bazel: Use the commit that the tree pins, or try --define=tflite_kernel_use_xnnpack=false.
  gl-headers:
    text: ["fatal error: EGL/", "fatal error: GLES", "fatal error: X11/", "error: 'EGL/", "error: 'GLES"]
    cause: The GPU delegate includes OpenGL or X11 headers that the sysroot lacks.
    fix: Install the EGL and GLES headers, and add -DEGL_NO_X11 -DCL_DELEGATE_NO_GL for OpenCL only.
  soft-float-headers:
    text: ["fatal error: gnu/stubs-", "error: 'gnu/stubs-"]
    cause: The flags choose another float ABI or word size than the sysroot has.
    fix: Use -mfloat-abi=hard with a gnueabihf toolchain, and check --sysroot.
  missing-header:
    text:
      - 'fatal error: '
      - 'Cannot open include file: '
      - ''' file not found'
      - Cannot open include file
      - ': No such file or directory'
      - cannot open source file
      - Datei oder Verzeichnis nicht gefunden
      - Aucun fichier ou dossier de ce
      - No existe el archivo o el directorio
      - No existe el fichero o el directorio
      - Arquivo ou diretório inexistente
      - File o directory non esistente
      - Нет такого файла или каталога
      - 没有那个文件或目录
      - そのようなファイルやディレクトリはありません
    pattern: '(?:(?:fatal error:|include file:?|\d: error:|Compilation error:|source file) [''\x22]?|''(?=[^\s'']+'' file not found)|^(?=\S+\.h(?:pp)?: No such)|:\d+: [^:：]{2,30}[:：] ?(?=[^\s:：]+\.h(?:pp)? ?[:：]))(?P<header>[^\s''\x22:：]+)(?:(?:(?<=\.h)|(?<=\.hpp)|(?<=\.inc))(?:''?: No such file|\x22| ?[:：] ?(?:Datei oder|Aucun fichier|No existe|Arquivo ou|File o dir|Нет такого|没有那个|そのような))|'' file not found|''?: No such file(?<!\.c: No such file)(?<!\.cc: No such file)(?<!\.cpp: No such file))'
    cause: The compiler cannot find {header}.
    fix: Add the dependency or the sysroot package that has it, for the target's architecture.
    general: true
  warning-as-error:
    text:
      - '[-Werror'
      - '[-Wc++11-narrowing]'
      - '[-Wnarrowing]'
    pattern: 'error: .*\[-W(?:error[=,](?:-W)?|(?=(?:c\+\+11-)?narrowing))(?P<warning>[\w+-]+)'
    cause: The warning {warning} is treated as an error.
    fix: Correct the code, or add -Wno-error={warning} to {copts}.
    general: true
  redefinition:
    text:
      - 'error: redefinition of '
      - 'error: conflicting declaration'
      - 'error: conflicting types for'
      - 'error: typedef redefinition'
      - error C2011
      - error C2371
      - 'error: redeclaration of'
    cause: One translation unit defines the same name twice.
    fix: Look for two versions of a header, or for source files that were merged into one unit.
    general: true
  compiler-crash:
    text:
      - 'internal compiler error: '
      - frontend command failed due to signal
      - 'error in backend: '
      - clang frontend command failed
      - fatal error C1001
      - error C1001
      - PLEASE submit a bug report to
      - 'unable to execute command: Segmentation fault'
    cause: The compiler crashed.
    fix: Try another compiler version or a lower -O level. If it moves between files, test the RAM.
    general: true
  compiler-missing:
    text:
      - execvp(
      - cannot execute 'cc1
      - error trying to exec 'cc1
      - Cannot find gcc or CC
      - unable to execute '
      - Microsoft Visual C++ 14.0
      - Unable to find vcvarsall.bat
      - ''' failed: No such file or directory'
      - no acceptable C compiler found
      - 'error: linker `'
      - 'cgo: C compiler '
      - 'Failed to find tool. Is '
    pattern: No such file or directory|cannot execute 'cc1|Cannot find gcc|Visual C\+\+ 14.0 (?:or greater )?is required|vcvarsall|no acceptable|(?:linker `[^`]+`|C compiler \S+) not found|Failed to find tool
    cause: The compiler, or a program that it needs, is not where the toolchain says.
    fix: Install it where the build runs. A prebuilt 32-bit compiler also needs the 32-bit C library.
  host-tool-for-target:
    text: ['Syntax error: "(" unexpected', "Syntax error: word unexpected"]
    pattern: '(?:^|/)(?:bazel-out|external)/'
    cause: A shell is reading a build tool as a script, which suggests it was built for the target.
    fix: Keep the cross compiler out of the host's configuration; check --host_crosstool_top.
  compiler-too-old-for-eigen:
    text:
      - 'error: ''fix'' was not declared'
      - This compiler appears to be too old
      - requires at least c++14 support
      - 'error: ''vld1q_f32_x'
    cause: The compiler is too old for this Eigen.
    fix: Use a newer toolchain; from TensorFlow 2.10 on it must know C++17.
  intrinsic-unknown:
    text:
      - unknown type name 'int8x4_t'
      - unknown type name 'uint8x4_t'
      - unknown type name 'int16x2_t'
      - unknown type name 'bfloat16
      - implicit declaration of function '_mm
      - implicit declaration of function 'vld1
      - implicit declaration of function 'vdot
      - implicit declaration of function 'vcvtn
      - undefined reference to `vld1
      - unknown type name '__m512
      - before '__sel'
      - unknown type name 'uint16x2_t'
      - unknown type name '__m256
      - implicit declaration of function '__sel
      - implicit declaration of function '__s
      - implicit declaration of function '__u
      - implicit declaration of function 'vst1
      - implicit declaration of function 'vmmla
      - implicit declaration of function 'vusdot
      - 'error: ''_mm'
      - undeclared identifier '_mm
      - undeclared identifier 'vdot
      - undeclared identifier 'vld1
      - unknown type name '__bf16
      - '''_Float16'' is not supported'
      - _Float16 is not supported
      - unknown type name '_Float16
      - 'arm_bf16.h: No such'
      - 'arm_sve.h: No such'
      - 'arm_fp16.h: No such'
    pattern: '^(?!.*warning: )(?!.*function ''__(?![su](?:xt|sat|add|sub|ml|mu|el)))'
    cause: The compiler's headers lack an intrinsic that the kernels use, so it is too old for them.
    fix: Use a newer toolchain, or build without XNNPACK.
  clang-vfp-constraint:
    text: 'invalid output constraint '
    cause: The compiler thinks that this target lacks the registers of XNNPACK's inline assembly.
    fix: Use an older NDK or a newer XNNPACK, or build without XNNPACK.
  msvc-standard:
    text: ["error C7555", "error C2429", "error C4576"]
    cause: MSVC compiles this as an older C++ than the code needs.
    fix: Add /std:c++20 to {cxxopts}.
  path-too-long:
    text:
      - Filename too long
      - File name too long
      - exceeds the OS max path limit
      - The command line is too long
      - Argument list too long
      - 'Cannot open compiler generated file: '''''
      - does not have Windows Long Path support
    cause: A path or a command line is longer than this system allows.
    fix: Build in a folder with a short path, and on Windows turn long paths on.
    environment: true
  header-for-another-cpu:
    text:
      - cpuid.h
      - mmintrin.h
      - x86intrin.h
      - arm_neon.h
      - only meant to be used on x86
      - unknown register name '
      - 'no such instruction: `'
      - bad instruction `
      - unknown mnemonic `
      - impossible constraint in 'asm'
    pattern: 'fatal error: ''?(?:cpuid|\w+intrin|arm_neon)\.h|only meant|[Ee]rror: (?:unknown register|no such instruction: `(?!vpdp|v\w+ .*%[xyz]mm)|bad instruction `(?!v[su]dot)|unknown mnemonic `(?![su]dot|[su]mmla|bf)|impossible constraint)'
    cause: Code for one CPU reached the compiler for another, so the build is configured for the wrong target.
    fix: Name the target to the build system as well as to the compiler, and build in a new folder.
    fix_for:
      cmake: Set CMAKE_SYSTEM_NAME and CMAKE_SYSTEM_PROCESSOR beside the compilers, in a new build folder.
  standard-unknown:
    text:
      - option '-std=
      - in '-std=
    pattern: 'error: (?:unrecognized command.line option|invalid value)'
    cause: The compiler is too old for the C++ standard that the source asks for.
    fix: Use a newer compiler; TensorFlow 2.10 and later need C++17.
  old-cxx-library:
    text:
      - "' is not a member of 'std'"
      - "' in namespace 'std'"
    pattern: "error: .*'(?:l?l?round|to_string|sto[ifld]+|rint|fm(?:ax|in)|log1p|log2|expm1|trunc|nearbyint|erf)' (?:is not|in namespace)"
    cause: The toolchain's C++ library lacks C99's functions, as gnustl and uClibc do.
    fix: Use libc++ with the NDK, or a toolchain with glibc or musl.
  cpu-name-unknown:
    text:
      - bad value (
      - bad value '
      - unknown target CPU '
    pattern: '-m(?:arch|tune|cpu)|target CPU'
    cause: The compiler does not know the CPU that the flags name. It is too old, or is the compiler for another architecture.
    fix: Check which compiler the failed command runs; a cross build must not use the host's.
  dependency-header:
    text:
      - 'fatal error: '
      - 'Cannot open include file: '
      - ': No such file or directory'
      - ''' file not found'
    pattern: '(?:(?:error|include file):? ''?|''(?=[^\s'']+'' file not found))(?P<header>(?:flatbuffers|absl|fixedpoint|ruy|public|profiling|(?:third_party/eigen3/)?(?:unsupported/)?Eigen)/[^\s'':]+|(?:NEON_2_SSE|farmhash|fp16|xnnpack|pthreadpool)\.h)(?:''?: No such file|'' file not found)'
    cause: The compiler cannot find {header}, which belongs to one of TFLite's dependencies.
    fix: Download them, and add their folders to the include path. Take the versions that this TFLite pins.
  msvc-big-object:
    text: error C1128
    cause: An object has more sections than MSVC's default format holds.
    fix: Add /bigobj to {cxxopts}.
  undeclared-name:
    text:
      - was not declared in this scope
      - se of undeclared identifier
      - has no member named
      - 'o member named '
      - is not a member of
      - does not name a type
      - unknown type name
      - has not been declared
      - undeclared (first use
      - 'o type named '
      - error C2065
      - error C2039
      - error C3861
      - cannot find symbol
      - Unresolved reference
      - isn't defined for the
      - Undefined name '
      - ''' isn''t a type'
      - 'Method not found:'
      - 'Getter not found:'
      - 'Member not found:'
      - ''' not found.'
      - Cannot find '
      - cannot find '
      - ''' has no member '''
      - o template named
      - does not exist
      - could not determine kind of name for C.
      - could not determine what C.
      - error[E0425]
      - error[E0412]
      - error[E0433]
      - error[E0432]
    pattern: '^(?!.*(?:does not exist|'' not found\.|annot find ''))(?:.*\b[Ee]rror\b|Use of |No (?:member|type) |.*Semantic Issue|e: |Method not found)|error: package \S+ does not exist|Error: Type ''\w+'' not found|[Cc]annot find ''\w+'' in scope|could not determine '
    cause: The code uses a name that none of its headers or imports declares.
    fix: Check that the code and its libraries are of one version, and that the right header or package is included and found first.
    general: true
  call-mismatch:
    text:
      - no matching function for call to
      - no matching member function for call
      - o matching constructor for initialization
      - too many arguments to function
      - too few arguments to function
      - error C2660
      - error C2661
      - Too many positional arguments
      - Too few positional arguments
      - No named parameter with the name
      - can't be assigned to the parameter type
      - no suitable constructor found for
      - no suitable method found for
      - cannot be applied to given types
      - None of the following functions can be called
      - None of the following candidates is applicable
      - Required named parameter '
      - error C2664
      - ''' is ambiguous'
      - ''' is private within this context'
      - 'error: call of overloaded'
      - use of deleted function
      - 'error: incompatible types:'
      - 'Type mismatch: inferred type is'
      - 'Argument type mismatch:'
      - No value passed for parameter
      - Too many arguments for
      - Overload resolution ambiguity
    pattern: '\b[Ee]rror\b|^No matching|^e: '
    cause: A call does not fit the function as it is declared.
    fix: Compare it with the candidates in the log, and check that the code and its libraries are of one version.
    general: true
  posix-on-windows:
    text:
      - Cannot open include file
      - 'fatal error: sys/mman.h'
      - 'fatal error: byteswap.h'
      - 'fatal error: dlfcn.h'
    pattern: '(?:include file:? ''|fatal error: )(?P<header>sys/(?:mman|time|resource|ioctl)\.h|(?:unistd|dlfcn|pthread|getopt|byteswap)\.h)'
    cause: A source file for POSIX systems is being compiled for one without {header}, such as Windows.
    fix: Leave that file or tool out, as with -DTFLITE_ENABLE_MMAP=OFF, or build a tagged release.
  standard-header-hidden:
    text:
      - redefinition of '__
      - ''' in the global namespace'
      - ''' has not been declared'
      - but didn't find libc++'s
      - ': No such file or directory'
    pattern: '^\s*redefinition of ''__|c\+\+/\S+ error: (?:redefinition of ''__|no member named ''\w+'' in the global|''::\w+'' has not)|didn''t find libc\+\+|c\+\+/\S+ fatal error: (?:stdlib|math)\.h'
    cause: The standard library's own headers do not compile, usually because a folder on the include path hides one of them.
    fix: Take /usr/include, and folders with files named like standard headers, out of -I and -isystem.
  msvc-math:
    text:
      - '''M_PI'': undeclared identifier'
      - '''M_SQRT1_2'': undeclared'
      - '''M_LN2'': undeclared'
      - '''M_PI'' was not declared'
      - '''M_2_SQRTPI'': undeclared'
    cause: The C library hides constants such as M_PI unless it is asked for them.
    fix: Add -D_USE_MATH_DEFINES to {copts}.
  min-max-macro:
    text:
      - error C2589
      - macro "max" passed
      - macro "min" passed
      - macro "max" requires
      - macro "min" requires
      - macro "abs" passed
    cause: A header, usually windows.h or Arduino.h, defines min and max as macros, which breaks std::min and std::max.
    fix: Add -DNOMINMAX to {cxxopts}, or include TFLite's headers first.
  x11-macro:
    text:
      - expected unqualified-id
      - expected identifier before
      - multiple types in one declaration
      - declaration of anonymous class must be
    pattern: '(?:/status\w*\.h|X11/X\w*\.h):\d+\S* error: '
    cause: X11's headers, which EGL includes, define Status and None as macros.
    fix: Add -DEGL_NO_X11 -DMESA_EGL_NO_X11_HEADERS to {copts}.
  cxx-as-c:
    text:
      - unknown type name 'namespace'
      - unknown type name 'class'
      - 'fatal error: cstdint: No such'
      - 'fatal error: vector: No such'
      - 'fatal error: string: No such'
      - 'fatal error: memory: No such'
      - 'fatal error: algorithm: No such'
      - 'fatal error: complex: No such'
      - 'fatal error: cstddef: No such'
      - '''vector'' file not found'
      - '''string'' file not found'
      - '''cstdint'' file not found'
      - '''memory'' file not found'
      - '''algorithm'' file not found'
      - '''cstddef'' file not found'
      - '''iostream'' file not found'
      - '''limits'' file not found'
    cause: The compiler has no C++ library here. It reads the file as C or Objective-C, or that library is not installed.
    fix: Compile it as C++ or Objective-C++, or use the C API. For clang, install the libstdc++ headers of the newest GCC present.
  board-unsupported:
    text: '#error "unsupported board"'
    cause: The Arduino TFLite library's peripherals only support the Nano 33 BLE.
    fix: Use the port for this board, or remove the library's peripherals folder.
  protobuf-generated:
    text:
      - This file was generated by an older version of protoc
      - This file was generated by a newer version of protoc
      - Protobuf C++ gencode is built with an incompatible version
      - incompatible with your Protocol Buffer headers
    cause: Generated protobuf code does not fit the protobuf headers that the compiler found.
    fix: Use the protoc and the headers that the tree pins, and keep the system's off the include path.
  compiler-directive:
    text:
      - 'error: #error'
      - error C1189
    pattern: '#error:? +"?(?P<message>[^"]{1,200})'
    cause: 'A header refuses this compiler, target or configuration, and says: {message}'
    fix: 'Read the condition above that #error, and set the flag or use the toolchain that it asks for.'
    general: true
  static-assertion:
    text:
      - 'error: static assertion failed'
      - 'error: static_assert failed'
      - error C2338
    cause: A compile-time check in the source does not hold for this compiler, target or set of headers.
    fix: Read its message, and use the compiler and the dependencies' versions that the tree was made for.
    general: true
  warnings-as-errors:
    text: error C2220
    cause: MSVC treats the warning below as an error.
    fix: Add /WX- to {copts}.
  exceptions-off:
    text:
      - exception handling disabled, use
      - with exceptions disabled
      - with '-fno-rtti'
      - with -fno-rtti
      - requires -frtti
    cause: The code uses exceptions or RTTI, which the compiler's flags turn off.
    fix: Add -fexceptions -frtti to {cxxopts}.
  android-api-level:
    text:
      - 'is unavailable: introduced in Android'
      - '''AHardwareBuffer_'
      - '''ASharedMemory_create'
    pattern: introduced in Android|undeclared identifier 'A[HS]
    cause: The code calls a function that this Android API level does not have yet.
    fix: Raise the level, as with ANDROID_NDK_API_LEVEL=26 or -DANDROID_PLATFORM=26.
  type-incomplete:
    text:
      - invalid use of incomplete type
      - has incomplete type
      - member access into incomplete type
      - ''' to incomplete type'
      - implicit instantiation of undefined template
      - error C2027
    pattern: \berror\b
    cause: The code uses a type whose definition no included header gives.
    fix: Include the header that defines it, and check that the code and the headers are of one version.
    general: true
  source-syntax:
    text:
      - ''' expected'
      - illegal start of
      - 'Error: Expected '''
      - reached end of file while parsing
      - ': Expecting '
      - <identifier> expected
    pattern: '\.(?:java|dart|kt)\b\S* (?:\(\d+, \d+\): )?(?:[Ee]rror: |Expecting)'
    cause: The file that the line names has a syntax error.
    fix: Correct it. If it belongs to a plugin, move to another release of that.
    general: true
  fp16-intrinsics:
    text: target specific option mismatch
    pattern: always_inline'? '(?:[^']* )?v\w+_(?:f16|bf16)\b
    cause: The kernel needs half-precision NEON, which its flags do not enable. The compiler is too old, or a global -march overrides the kernel's own.
    fix: Use GCC 9 or later and take -march and -mcpu out of {copts}, or build without XNNPACK.
  pointer-size:
    text:
      - cast from pointer to smaller type 'uintptr_t'
      - (aka 'unsigned int') to 'size_t' (aka 'unsigned long') is not allowed
    cause: The compiler's target and the C library's headers disagree on the size of a pointer.
    fix: Give the compiler, and bindgen if it is used, the target's --target and --sysroot.
  link-as-text:
    text:
      - ':1:1: error: expected unqualified-id before'
      - ':1:1: error: expected identifier or ''('' before ''.'''
      - '(1): error C2059: syntax error: ''.'''
      - '_training/VERSION'
    pattern: 'before .\.. token|syntax error: ''\.''|ctcdecoder==training/'
    cause: A file holds only a path. It is a symbolic link that was checked out or copied as text.
    fix: Clone the sources on this system with core.symlinks=true, or replace the file with the one that it names.
  generated-header:
    text:
      - '.pb.h: No such file'
      - .pb.h' file not found
      - '.pb.h'': No such file'
    cause: A header that protoc generates is not there, or its folder is not on the include path.
    fix: Build the target that generates it first, and add its build folder to the include path. With TFLite's own tools, try a later release.
  micro-private-delete:
    text: operator delete(void*)' is private within this context
    cause: This old TFLite Micro hides its operator delete, which newer compilers need for placement new.
    fix: Use a current TFLite Micro, or an older board package. Or make TF_LITE_REMOVE_VIRTUAL_DELETE public in that class.
  lto-plugin:
    text: but liblto_plugin.so not found
    cause: The toolchain is incomplete. Its liblto_plugin.so is a link, which was lost when it was unpacked or copied.
    fix: Unpack the toolchain again with tar, on a file system that has symbolic links.
