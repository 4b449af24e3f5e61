format: 1
description: Building and loading the bindings for Python, Node.js, Java and Rust
signatures:
  node-binding:
    text: ["Cannot find module '", was compiled against a different Node.js version, "Module did not self-register", "Symbol not found: __ZN2v8", "undefined symbol: _ZN2v8"]
    pattern: '^(?!.*Cannot find module)|\.node'''
    cause: The package has no native module for this version of Node.js or Electron on this system and CPU.
    fix: Look in its lib/binding folder for those that it has, and use one. deepspeech 0.9.3 has none for Node.js 16 or later.
  node-prebuilt:
    text: [Pre-built binaries not found for, Pre-built binaries not installable for, binding.gyp not found]
    cause: The package has no prebuilt binary for this Node.js, system and CPU, so npm tried to compile one.
    fix: Use a release of the package that has one, or a Node.js as old as the package.
    symptom: true
  node-module-missing:
    text: ["Error: Cannot find module '", "Cannot find package '", "Module not found: "]
    pattern: "(?:Cannot find (?:module|package)|Can't resolve) '(?P<module>[^']+)'"
    cause: Node.js or the bundler cannot find {module}.
    fix: Run `npm install` in the project, and check the path. A package for Node.js does not run in a browser.
    general: true
    survivable: true
  swig-missing:
    text:
      - "swig: not found"
      - "swig: command not found"
      - "swig: Command not found"
      - "swig: No such file"
      - unable to execute 'swig
      - "command 'swig' failed: No such file"
    cause: The bindings are generated with SWIG, which is not installed.
    fix: Install swig. DeepSpeech from 0.7 on downloads its own into native_client/ds-swig, from SWIG_DIST_URL.
  swig-library:
    text: "Error: Unable to find '"
    pattern: "find '(?P<file>[^']+\\.swg)'"
    cause: SWIG cannot find {file} of its own library.
    fix: Point SWIG_LIB at the folder that holds swig.swg, from the same SWIG.
  swig-version:
    text: ["Error: Syntax error in input", "swig error : Unrecognized option", "Error: Unknown SWIG preprocessor directive", "Error: Unknown directive '%"]
    cause: This SWIG does not understand the interface or its options, usually because it is too old.
    fix: Use the SWIG that the project's build instructions name.
  swig-node:
    text: ["'v8'", "'v8::", "'class v8::"]
    pattern: '_wrap\.c\w+:\d+:\d+: error: '
    cause: The wrapper that SWIG generated uses parts of V8 that this Node.js no longer has.
    fix: Use a newer SWIG, or build for an older Node.js.
  swig-not-run:
    text: 'error: cannot find symbol'
    pattern: 'lib(?:deepspeech|stt)[/\\](?:DeepSpeech|STT)\w+\.java:'
    cause: The Java classes that SWIG generates are missing, because Gradle ran without that step.
    fix: Run `make bindings` in native_client/java first.
  swig-import:
    text: ['No module named ', 'cannot import name ']
    pattern: "(?:named|name) '?(?:\\w+\\.)?_(?:impl|model|swigwrapper)\\b"
    cause: The package's extension did not load. It lacks a library, such as CUDA's for deepspeech-gpu, or was built for another Python.
    fix: Run `ldd` on the package's .so files to see which, and do not run Python from the package's source folder.
    symptom: true
  speech-library-not-built:
    text: [cannot find -ldeepspeech, not found for -ldeepspeech, cannot find -lstt, not found for -lstt]
    cause: The linker cannot find DeepSpeech's or Coqui STT's library. It was not built, or is in another folder.
    fix: Build it with Bazel first and point TFDIR at that checkout, or put an unpacked native_client on LIBRARY_PATH.
  speech-decoder-missing:
    text: The decoder library file does not exist
    cause: libctc_decoder_with_kenlm.so is not where the script looks for it.
    fix: Unpack native_client of the same release, and give that file to --decoder_library_path.
  tensorflow-op-abi:
    text: 'undefined symbol: _Z'
    pattern: 'NotFoundError: .*undefined symbol: _Z\w*tensorflow'
    cause: An operator library was built for another TensorFlow than the installed one, or with another C++ ABI.
    fix: Install the TensorFlow that it was built for, and only that one, or rebuild it against this one.
  python-headers:
    text: ["Python.h: No such file", "'Python.h' file not found", "pyconfig.h: No such file"]
    cause: Python's headers for the target are not installed, or not on the include path.
    fix: Install python3-dev of that version; to cross-compile, also libpython3-dev for the target's architecture.
  pkg-config-package:
    text: [was not found in the pkg-config search path]
    pattern: 'Package (?P<package>\S+) was not found'
    cause: pkg-config does not know {package}.
    fix: Install its development package for the target, or set PKG_CONFIG_PATH.
    general: true
    survivable: true
  libclang-missing:
    text: Unable to find libclang
    cause: bindgen cannot load libclang, which it needs to read the headers.
    fix: Install libclang-dev, or point LIBCLANG_PATH at it.
  cgo-off:
    text:
      - 'undefined: TensorType'
      - 'undefined: tflite.New'
      - build constraints exclude all Go files
    cause: Go left out the files that call C. cgo is off, as it is in a cross build or without a C compiler.
    fix: Set CGO_ENABLED=1, and CC to a C compiler for the target.
  bindgen-too-old:
    text:
      - is not a valid Ident
      - Non floating-type complex?
    cause: This bindgen is too old for the installed libclang or its headers.
    fix: Use bindgen 0.62 or later, or point LIBCLANG_PATH at libclang 15 or older.
  rust-too-old:
    text:
      - requires rustc 1.
      - feature `edition20
      - error[E0658]
    cause: The crate needs a newer Rust than this one.
    fix: Run `rustup update`, or pin an older release of the crate.
  node-addon-not-built:
    text:
      - Could not locate the bindings file
      - No native build was found for
    cause: A native module was never built for this Node.js, or its build failed while it was installed.
    fix: Install a compiler and Python, and run `npm rebuild`.
  npm-conflict:
    text:
      - ERESOLVE unable to resolve dependency tree
      - ERESOLVE could not resolve
    cause: The packages ask for conflicting versions of a peer dependency.
    fix: Use the versions that the log lists, or pass --legacy-peer-deps.
