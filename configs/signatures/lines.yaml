format: 1
description: Which lines are errors, which only announce one, and which are noise
errors:
  - text: ["error:", "Error:", "ERROR", "FATAL", "fatal:", "Exception:"]
    pattern: '(?:^|[\s:\])])(?:error|ERROR|FATAL|fatal|[\w.]*(?:Error|Exception)):(?!:)|^(?:ERROR|FATAL) '
  - text: "Error in "
    pattern: '^\s*Error in \w+:'
  - text: [": error C", ": error LNK", "fatal error C", "fatal error LNK"]
  - text: [".kt:", ".kts:"]
    pattern: '^e: \S+\.kts?\b'
  - text: ["E: "]
    pattern: '^E: '
  - text: [" Check failed: ", "terminate called after", "terminate called without", "Assertion `"]
  - text: "what(): "
    pattern: '^\s*what\(\): '
  - text: [": F "]
    pattern: '^[\d: .-]{10,30}: F \S+:\d+\] '
exceptions:
  - text: ["Error:", "Exception:", "Exception("]
    pattern: '^\s*(?:E +|Caused by: |Cause: |Uncaught (?:\(in promise\) )?|Fatal Exception: |> |.{0,60}Unhandled [Ee]xception: |Exception in thread "[^"]*" )?(?:[\w$]+\.)*[\w$]*\w(?:Error|Exception)(?::(?!:)|\()'
  # KenLM says where it threw, and gives the reason on the next line.
  - text: " threw "
    pattern: '\.(?:cc|hh):\d+ in .* threw \w+Exception'
wrappings:
  - text: The above exception was the direct cause
logged:
  - '^(?:[\d: .-]{10,30}: E|E\d{4} [\d:. ]+) ?\S+:\d+\] '
  - '^[^:]{0,60}\bERROR\b(?:\]| |:\w)'
  # Not Bazel's errors, which name a build file or a Starlark function.
  - '^\s*(?:Error|ERROR)(?!:? \S*(?:BUILD|WORKSPACE|\.bzl)| in \w+:)[ :]'
  - '^Error:\S|^error: (?:command|legacy-install)'
  - '^fatal: not a git repository'
  - '^(?:npm ERR! |npm error )?(?:node-pre-)?gyp ERR! '
# A second announcement of the same kind belongs to another failure, and ends the first.
announcements:
  - text: "ERROR: "
    pattern: '^ERROR: .* failed:? \((?:Exit|Killed|Seg|Abort|Ill)'
  - text: "ERROR: An error occurred during the fetch"
  - text: "ERROR: "
    pattern: '^ERROR: .*: fetching \w+ rule '
  - text: "FAILED: "
    pattern: '^FAILED: (?!Build did NOT)'
  - text: CMake Error
    pattern: '^\s*CMake Error'
  - text: "* What went wrong:"
  - text: terminate called after throwing an instance of
    pattern: "instance of '\\w+::"
  # A compiler that wraps its lines puts the message on the next.
  - text: [": error:", ": Error:"]
    pattern: ':\d+: [Ee]rror: *$'
  # So does Android's manifest merger, after the file and perhaps a range in it.
  - text: " Error:"
    pattern: '\.xml(?::[\d:-]+)? Error: *$'
headings:
  - text:
      - Traceback (most recent call last)
      - "FATAL EXCEPTION: "
      - "error: subprocess-exited-with-error"
      - "FAILURE: Build failed with an exception"
      - Missing classes detected while running R8
      - "Error:Execution failed for task"
      - "error: failed to run custom build command"
      - Error output from Xcode build
      - "ERROR: Logfile of failure stored in"
      - ": Function failed: do_"
      - "ERROR: Cannot create report: "
endings:
  - text:
      - "error: ld returned "
      - "error: linker command failed"
      - Build did NOT complete successfully
      - "ninja: build stopped: "
      - Benchmarking failed
      - returned non-zero exit status
      - returned a result with an e
      - Failed to load the native TensorFlow runtime
      - "error: metadata-generation-failed"
      - Failed building wheel for
      - Could not build wheels for
      - Process completed with exit code
      - did not complete successfully
      - "ERROR: Job failed"
      - Configuring incomplete, errors occurred
      - "; build aborted"
      - delegate is not initialized
      - "Compilation error: exit status"
      - the following command failed with exit code
      - "** BUILD FAILED **"
      - "E: Unable to correct problems"
      - "do_compile: oe_runmake failed"
      - Unable to generate STL bindings
  - text: [" failed to prepare", " failed to invoke"]
    pattern: '^(?:ERROR: )?Node number'
  - text: ": *** "
    pattern: 'make(?:\[\d+\])?: \*\*\* '
  - text: " failed to build"
    pattern: '^Target '
recoveries:
  - text: ["Build completed successfully, ", "Successfully installed ", "BUILD SUCCESSFUL in "]
harmless:
  - '^\s*(?:WARNING|Warning|warning|DEBUG|SUBCOMMAND|W|hint|note): '
  - '^\S+ (?:warning|note|Warning): '
  # Source that a compiler or Python quotes, and commands that a shell traces.
  - '^\s*\d* +\| '
  - '^\s+(?:raise|except) '
  - '^(?:-*> *| *)\d+ +(?:raise|except|assert) |^raise \w'
  - '^\++ '
  # A failed probe of a configure script, or a step that make was told to survive.
  - '^(?:-- |checking )'
  - 'Error \d+ \(ignored\)'
  # TFLite prints these as errors, then carries on with the CPU or with OpenGL.
  - '^(?!.*Exception).*operations are not supported by (?:the )?GPU delegate'
  - 'Falling back to OpenGL$'
  - '^(?:ERROR|INFO): Can not open OpenCL library|^(?:ERROR: |INFO: )?\s*OpenCL library not loaded'
  - 'nnapi error: unable to open library'
  - '^Error in cpuinfo: '
  - 'from LD_PRELOAD cannot be preloaded'
  - "^ERROR: pip's dependency resolver"
  # Notes and warnings of TensorFlow's and Python's loggers.
  - '^(?:[\d: .-]{10,30}: [IW]|[IW]\d{4} [\d:. ]+) ?\S+:\d+\] '
  - '^\S+ \w+Warning: |^\W?WARN(?:ING)?\b'
  # TensorFlow looks for these at every start, and runs without them.
  - 'Could not (?:load dynamic|dlopen) library|HadoopFileSystem load error|failed call to cuInit'
  - 'Unable to register cu\w+ factory'
  # Android's libraries try several names for one library.
  - '^(?:Didn.t load|Failed to load|Unable to load) native library: |Access denied finding property'
  # Python reports this for a half-initialized delegate, after the error that matters.
  - "'Delegate' object has no attribute '_library'"
  - '^(?!.*\w(?:Error|Exception): ).*Ignoring failed application of the default'
  # LiteRT looks for every accelerator at its start.
  - 'accelerator could not be loaded and registered'
  - 'Failed to load OpenCL library with dlopen.*Trying ICD loader'
  # Android's shader compilers, whose failure the delegate reports in its own words.
  - '^(?:INTERNAL )?ERROR: (?:\d+:\d+: |\d+ compilation errors|no main\(\))'
  # pip goes on to the next index, and says later what it did not find.
  - '^\s*Could not fetch URL \S+ 404 '
  # DeepSpeech 0.5 prints these at every start.
  - 'OpKernel \(.* for unknown op: '
  # DeepSpeech's makefiles probe for a library, and its destructor runs on a half-initialized model.
  - "^objdump: '.*libmagic"
  - "'Model' object has no attribute '_impl'"
  # pip retries, and old versions do not label that a warning. A failed DNS lookup is a real error.
  - '^\s*Retrying \(Retry\((?!.*(?:not known|name resolution|getaddrinfo))'
  # A camera's stream breaks and is reopened, which does not affect the detector.
  - '\bffmpeg\.\S+ +ERROR +: |^\[\w+ @ 0x[0-9a-f]+\] '
  # Cargo passes on a build script's warnings, and gdb looks for the C library's source.
  - '^\s*cargo:warning=(?!.*\berror: (?!No such))|^\d+\s+\S+\.[cS]: No such file'
  # PortAudio tries every sound device and server.
  - '^ALSA lib |^Cannot connect to server (?:socket|request)'
