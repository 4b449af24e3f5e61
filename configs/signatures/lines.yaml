format: 1
description: Which lines are errors, which only announce one, and which are noise
errors:
  - text: ["error:", "Error:", "ERROR", "FATAL", "fatal:", "Exception:"]
    pattern: '(?:^|[\s:\])])(?:error|ERROR|FATAL|fatal|[\w.]*(?:Error|Exception)):(?!:)|^(?:ERROR|FATAL) '
  - text: ["Error in ", "CMake Error"]
    pattern: '^\s*(?:Error in \w+:|CMake Error)'
  - text: ["E: "]
    pattern: '^E: '
  - text: [" Check failed: ", "terminate called after", "terminate called without", "Assertion `"]
# The second line of one kind is about another failure, and closes the first.
announcements:
  - text: "ERROR: "
    pattern: '^ERROR: .* failed:? \((?:Exit|Killed|Seg|Abort|Ill)'
  - text: "ERROR: An error occurred during the fetch"
  - text: "ERROR: "
    pattern: '^ERROR: .*: fetching \w+ rule '
  - text: "Traceback (most recent call last)"
  - text: "FAILED: "
    pattern: '^FAILED: '
endings:
  - text:
      - "error: ld returned "
      - "error: linker command failed"
      - Build did NOT complete successfully
      - "ninja: build stopped: "
      - Benchmarking failed
  - text: ": *** "
    pattern: 'make(?:\[\d+\])?: \*\*\* '
  - text: " failed to build"
    pattern: '^Target '
recoveries:
  - text: "Build completed successfully, "
harmless:
  - '^\s*(?:WARNING|Warning|warning|DEBUG|SUBCOMMAND|W|hint|note): '
  - '^\S+ (?:warning|note|Warning): '
  # Source that a compiler or Python quotes, and commands that a shell traces.
  - '^\s*\d* +\| '
  - '^\s+(?:raise|except) '
  - '^\++ '
  # A failed probe of a configure script, or a step that make was told to survive.
  - '^(?:-- |checking )'
  - 'Error \d+ \(ignored\)'
  # TFLite prints these as errors, then carries on with the CPU or with OpenGL.
  - 'operations are not supported by (?:the )?GPU delegate'
  - 'Falling back to OpenGL$'
  - '^(?:ERROR|INFO): (?:Can not open OpenCL library|OpenCL library not loaded)'
  - 'nnapi error: unable to open library'
  - '^Error in cpuinfo: '
  - 'from LD_PRELOAD cannot be preloaded'
  - "^ERROR: pip's dependency resolver"
