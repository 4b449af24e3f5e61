format: 1
description: Linkers
signatures:
  tflite-not-linked:
    text: ["undefined reference to ", "error: undefined symbol: "]
    pattern: "undefined (?:reference to [`']|symbol: )(?P<library>ruy|absl|flatbuffers|xnn|pthreadpool|cpuinfo|clog)(?:::|_)"
    cause: The link lacks code from {library}, which TFLite needs.
    fix: TFLite's static library does not contain it. Link every library that TFLite's build made, after TFLite's own, or use the shared library.
    fix_for:
      bazel: Bazel links what `deps` lists, so check that the target depends on {library}, and that no --define or patch removes part of it.
      forge: forge links {library} itself, so adding libraries will not help. Undo the profile's changes to tuning, flags and patches one at a time to find the cause. A target of your own must list {library} in its `deps`.
  libatomic:
    text: ["undefined reference to `__atomic_", "undefined symbol: __atomic_"]
    cause: The code calls libatomic for wide atomics, but is not linked with it.
    fix: Add -latomic to {linkopts}.
  cxx-library-not-linked:
    text: ["undefined reference to ", "error: undefined symbol: "]
    pattern: "(?:to [`']|symbol: )(?:operator (?:new|delete)|__gxx_personality|__cxa_(?:guard|pure|begin|throw)|vtable for __cxxabiv1)[^@]*$"
    cause: The link lacks the C++ runtime, which TFLite needs even behind its C API.
    fix: Link with the C++ compiler, or add -lstdc++ or -lc++ to {linkopts}.
  string-abi:
    text: ["undefined reference to ", "undefined symbol: "]
    pattern: '^(?!.*@(?:GLIBCXX|CXXABI)_).*(?:undefined (?:reference to|symbol:) .*(?:__cxx11|abi:cxx11|B5cxx11|__ndk1|std::string\b)|undefined (?:reference to [`'']|symbol: )(?:(?:vtable|typeinfo|VTT) for )?std::)'
    cause: A function of the C++ library, or one that uses its types, is missing. Its library is not linked, or the two sides disagree on the C++ library (libstdc++ or libc++) or on the string ABI.
    fix: Link with the C++ compiler, and build both sides with one C++ library and -D_GLIBCXX_USE_CXX11_ABI; `audit` shows which. Android needs a build made with the NDK.
  float-abi:
    text: [uses VFP register arguments, "incompatible Tag_ABI_VFP_args"]
    cause: Hard-float and soft-float objects are being linked together.
    fix: Compile everything with one -mfloat-abi; Raspberry Pi OS needs hard, Android softfp.
  object-for-another-cpu:
    text:
      - file in wrong format
      - Relocations in generic ELF
      - is incompatible with aarch64
      - is incompatible with armelf
      - is incompatible with elf
      - file format not recognized
      - incompatible target
      - is incompatible with arm
      - conflicts with target machine type
      - 'skipping incompatible '
      - File format not recognized
      - File in wrong format
      - unknown architecture of input file
      - incompatible with i386
      - but attempting to link with file built for
      - ', required architecture '''
      - missing required architecture
      - unknown file type
      - error LNK1112
    pattern: ^(?!.*skipping incompatible \S*/lib(?:c|m|dl|rt|gcc\w*|pthread|stdc\+\+)\.)(?:(?!.*unknown file type)|.*\bld\b)
    cause: The linker or strip was given a file for another architecture, or one that is not an object file.
    fix: Check that file with `audit --file`, and keep the host's libraries off the link path.
  not-position-independent:
    text: recompile with -fPIC
    cause: An object that is not position-independent is going into a shared library.
    fix: Compile it with -fPIC.
    fix_for:
      bazel: Compile it with -fPIC, or pass --force_pic to Bazel.
      cmake: Set CMAKE_POSITION_INDEPENDENT_CODE=ON, also for the libraries that it links.
  branch-out-of-range:
    text: [relocation truncated to fit, " out of range: "]
    pattern: 'relocation (?:truncated|R_)'
    cause: The binary is too large for its branches or offsets.
    fix: Build with optimization, or leave out operators or the Flex delegate.
  nativewindow:
    text: cannot find -lnativewindow
    cause: The GPU delegate links a library that only Android has, from API level 26.
    fix: On Linux, remove it from delegates/gpu/build_defs.bzl. On Android, raise the API level.
  missing-library:
    text:
      - cannot find -l
      - unable to find library -l
      - ibrary not found for -l
      - error LNK1104
      - error LNK1181
      - 'LNK1104:'
      - 'ld: library '''
      - Library '
      - Library not found for -l
    pattern: '(?:find (?:library )?-l|found for -l|[Cc]annot open (?:input )?file ''(?=[^'']*\.lib'')|(?:ld: l|\): L|^L)ibrary ''(?=[^'']+'' not found))(?P<library>[^\s'':]+)'
    cause: The linker cannot find the library {library} for the target's architecture.
    fix: Add its folder to the link path or its development package to the sysroot, or stop linking it.
    general: true
  duplicate-symbol:
    text:
      - multiple definition of
      - 'error: duplicate symbol: '
      - duplicate symbol _
      - duplicate symbol '
      - ' duplicate symbols for architecture'
      - error LNK2005
    cause: Two objects define the same symbol.
    fix: Link each library once. Old C code needs -fcommon from GCC 10 on.
    general: true
  undefined-reference:
    text:
      - 'undefined reference to '
      - 'error: undefined symbol: '
      - 'unresolved external symbol '
      - Undefined symbols for architecture
      - 'Undefined symbol: '
      - 未定义的引用
      - icht definierter Verweis auf
      - référence indéfinie vers
      - 'undefined symbol: tflite::'
    pattern: '(?:undefined (?:reference to [`''"]|symbol: )|对''(?=.*未定义的引用)|definierter Verweis auf [`''»]|indéfinie vers [`''«] ?|Undefined symbol: |unresolved external symbol |Undefined (?=symbols for))(?P<symbol>[^''"]*[^''":]|.+)'
    cause: Nothing on the link line defines {symbol}.
    fix: Add the library that does, after the objects that use it.
    general: true
  system-library-not-linked:
    text: ["undefined reference to ", "DSO missing from command line", "error: undefined symbol: "]
    pattern: 'DSO missing|(?:to (?:symbol )?[`'']|symbol: )(?:dl(?:open|sym|close|error)|pthread_\w+|shm_open|__android_log_\w+|egl[A-Z]\w+|gl[A-Z]\w+)\b'
    cause: The link lacks one of the system's libraries.
    fix: Add -ldl -lpthread -lrt -lm to {linkopts}, after TFLite; on Android, -llog -lEGL -lGLESv3.
  link-newer-system:
    text: 'undefined reference to '
    pattern: '@(?P<version>(?:GLIBC|GLIBCXX|CXXABI)_[\d.]+)'
    cause: A library on the link line was built for a newer system, with {version}.
    fix: Link with a toolchain as new as that library, or build the library with this one.
  sysroot-missing:
    text:
      - cannot find crt
      - cannot open crt
      - cannot find Scrt1.o
      - cannot open Scrt1.o
    cause: The linker cannot find the C library's start files, so the sysroot is missing or another target's.
    fix: Correct --sysroot and --target, or install the C library for that architecture.
  linker-option:
    text:
      - 'ld: unrecognized option'
      - 'ld: unknown option'
      - 'ld: unrecognised emulation mode'
      - invalid linker name in argument
      - cannot find 'ld'
      - 'ld.lld: error: unknown argument'
      - 'ld.gold: error: unknown option'
      - 'unknown options:'
      - unrecognized option '--
    pattern: '^(?!.*(?:unknown options|option ''--))|\bld\S*: (?:unknown options|unrecognized option)'
    cause: The link flags are meant for another linker than the one that runs.
    fix: Install the linker that -fuse-ld names, for the target, or correct {linkopts}.
  linker-too-old:
    text:
      - unrecognized relocation (
      - 'unsupported reloc '
      - unknown type [0x13] section
      - plugin needed to handle lto object
      - bytecode stream in file
      - Unknown attribute kind
    cause: An object was made by newer tools than this linker.
    fix: Link with the toolchain that built it, or build it with this one.
  msvc-runtime:
    text:
      - error LNK2038
      - __imp___invalid_parameter
      - __imp__invalid_parameter
      - _CrtDbgReport
      - __imp__calloc_dbg
      - __imp__free_dbg
    pattern: error LNK20(?:38|01|19)
    cause: Objects for different C runtimes, or for Debug and Release, are linked together.
    fix: Build all of them with one of /MD, /MDd, /MT and /MTd.
  memory-region:
    text:
      - ''' overflowed by '
      - will not fit in region
      - section exceeds available space
      - does not fit in region
      - segment data does not fit
      - Sketch too big
      - app partition is too small
      - is greater than maximum allowed
      - Not enough memory; see
      - is not within region
    cause: The program does not fit the microcontroller's flash or RAM.
    fix: Register only the operators that the model needs, shrink the model or the arena, and keep the model const.
  archive-index:
    text:
      - archive has no index
      - no archive symbol table (run ranlib)
      - malformed archive
      - Malformed archive
    cause: The static library has no usable index. It was made with another target's ar, or is cut short.
    fix: Make it again with the toolchain's own ar and ranlib.
  windows-exports:
    text:
      - error LNK1189
      - too many exported symbols
      - export ordinal too large
    cause: The DLL exports more symbols than Windows allows.
    fix: Build the C API's DLL or a static library, and turn off CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS.
  dll-linked:
    text: error LNK1107
    cause: The linker was given a DLL, or a damaged file, in place of an import library.
    fix: Link the .if.lib or .lib that was built with the DLL.
  version-script:
    text: version script assignment of
    cause: The version script names a symbol that the library lacks, which lld refuses from version 16 on.
    fix: Add -Wl,--undefined-version to {linkopts}.
  linker-ignored-file:
    text: Undefined symbols for architecture
    above: ignoring file|gnoring file '
    cause: The linker passed over a library that was built for another architecture, and so misses its symbols.
    fix: Check the file in the warning above with `lipo -info`, and use a build for this architecture.
  object-truncated:
    text:
      - 'file not recognized: file truncated'
      - 'file not recognized: File truncated'
      - 'invalid or corrupt file: cannot read at'
    cause: An object file is cut short, as a compiler that was killed or a full disk leaves it.
    fix: Delete it and build again, with fewer jobs if memory is short.
