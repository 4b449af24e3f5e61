format: 1
description: A binary that does not start or load on the target
signatures:
  system-too-old:
    text: ''' not found (required by'
    pattern: "version [`'](?P<version>[\\w.]+)' not found"
    cause: The binary needs {version}, which the target's libraries do not have.
    fix: Use a build for an older `system`, or upgrade the target. `audit` names the symbols.
  illegal-instruction:
    text:
      - Illegal instruction
      - signal 4 (SIGILL)
      - 'SIGILL: illegal instruction'
      - illegal hardware instruction
      - was compiled to use AVX instructions, but these aren
      - 'Signal: SIGILL'
      - EXC_BAD_INSTRUCTION (code=1
      - signal SIGILL
      - status=4/ILL
      - exit code 132
      - exited with code 132
      - was compiled to use
      - This binary was compiled with
      - '0xC000001D'
      - '0xc000001d'
      - 'exit status 3221225501'
      - 'exit code -1073741795'
    pattern: ^(?!.*(?:was compiled to use|binary was compiled with))|aren|not available on this
    cause: The CPU met an instruction that it lacks; the code or a library is for a newer core.
    fix: Run `audit --file F --board B --system S` to find it, and build with the board's flags.
  elf-class:
    text: ["wrong ELF class: ", "is 32-bit instead of 64", "is 64-bit instead of 32"]
    cause: A 32-bit and a 64-bit file meet in one process. `uname -m` only describes the kernel.
    fix: Ask the target with `getconf LONG_BIT`, and use the build for that word size.
  wrong-machine:
    text:
      - Exec format error
      - exec format error
      - Invalid ELF image for this architecture
      - 'not executable: 64-bit ELF file'
      - 'not executable: 32-bit ELF file'
      - 'has unexpected e_machine: '
      - ' instead of EM_'
      - but is an incompatible architecture
      - but wrong architecture
      - is not a valid Win32 application
      - 'architecture, but was '
      - BadImageFormatException
      - INSTALL_FAILED_NO_MATCHING_ABIS
      - cannot execute binary file
      - Bad CPU type in executable
      - ' is for EM_'
      - '[WinError 193]'
      - '(error code: 193)'
      - Can't load AMD 64-bit
      - Can't load IA 32-bit
      - 'Possible cause: can''t load'
      - ELF file OS ABI invalid
      - 'Syntax error: "(" unexpected'
      - 'Syntax error: word unexpected'
    pattern: '^(?!.*Syntax error: )|(?<!\.sh)(?<!^sh)(?<!/sh): 1: (?:\S+: )?Syntax error'
    cause: The file is for another architecture than the machine that runs it.
    fix: >-
      Check it with `audit --file`, and use the build for this machine.
    fix_for:
      bazel: >-
        Check it with `audit --file`. Bazel 7 ignores --crosstool_top without --platforms, and
        --fat_apk_cpu alone builds for the host.
  not-executable:
    text: [": Permission denied"]
    pattern: '(?:sh|line \d+|: \d+|env): (?P<program>[^\s:]*/[^\s:]+): (?:can.t execute: )?Permission denied'
    cause: "{program} may not be run. It lost its execute bit, as in a zip file, or is on a noexec mount."
    fix: Run `chmod +x {program}`. On Android, keep programs in /data/local/tmp, not on /sdcard.
  page-size:
    text:
      - ELF load command address/offset not page-aligned
      - ELF load command alignment not page-aligned
      - cannot be smaller than system page size
    cause: The library is aligned for smaller pages than this kernel uses.
    fix: Link with -Wl,-z,max-page-size=16384. A Pi 5 can also boot kernel8.img, with 4 KB pages.
  executable-stack:
    text: cannot enable executable stack
    cause: The library asks for an executable stack, which dlopen refuses from glibc 2.41 on.
    fix: Link it with -Wl,-z,noexecstack.
  text-relocations:
    text: [has text relocations, cannot restore segment prot after reloc]
    cause: The library's code would have to be patched while loading, which this system forbids.
    fix: Compile with -fPIC; -Wl,-z,text names the object at fault.
  noexec-mount:
    text: failed to map segment from shared object
    cause: The library cannot be mapped, usually because its folder is mounted noexec.
    fix: Run it from another folder; `findmnt -T FOLDER` shows the mount's options.
    environment: true
  static-tls:
    text: cannot allocate memory in static TLS block
    cause: A library that is opened late needs thread-local space that is only reserved at start.
    fix: Load it first, as with LD_PRELOAD, or compile it without -ftls-model=initial-exec.
  not-a-library:
    text:
      - invalid ELF header
      - ': file too short'
      - has bad ELF magic
      - is too small to be an ELF executable
      - was not recognized as a valid object file
      - not a mach-o file
      - has invalid shdr offset
    cause: The library is truncated, or is a Git LFS pointer or a link that was copied as text.
    fix: Copy it again and compare checksums; `audit --file` says what it is.
  android-cxx-runtime:
    text: 'library "libc++_shared.so" not found'
    cause: The NDK's C++ library was not shipped with the binary.
    fix: Push libc++_shared.so beside it and set LD_LIBRARY_PATH, or link the library statically.
  android-api:
    text: 'cannot locate symbol "'
    pattern: cannot locate symbol "(?!TfLite|LiteRt|_ZNK?(?:6tflite|4absl|6google|3ruy))(?P<symbol>[^"]+)"
    cause: Nothing on the phone defines {symbol}; often the build's API level is above the phone's.
    fix: Build for the phone's API level, and ship the libraries of the same NDK.
  android-abi-missing:
    text:
      - library "libtensorflowlite
      - library "libLiteRt
      - couldn't find "libtensorflowlite
      - Failed to load native TensorFlow Lite methods
      - 'No implementation found for '
      - library "libtask_
      - couldn't find "libtask_
      - couldn't find "libLiteRt
      - couldn't find "liblitert
      - library "liblitert
      - Native TF methods not found
      - ']] couldn''t find "lib'
      - 'failed to load native library: Library'
    pattern: (?i)(?:tensorflow.?lite|litert|libtask_).*(?:not found|methods|tried Java_)|couldn.t find "lib(?:tensorflow|task_|litert)|Native TF
    cause: The app does not hold TFLite's native library for this phone's ABI, or could not load it.
    fix: Look in the APK's lib/ folder; check abiFilters, and that the library's package is a dependency.
    symptom: true
  windows-dll-start:
    text: initialization routine failed
    cause: A DLL was found, and failed while it started. Usually the CPU lacks AVX, or the Visual C++ runtime is too old.
    fix: Check the CPU's features, also within a virtual machine, and install the latest Visual C++ runtime.
  windows-dll:
    text:
      - DLL load failed
      - '[WinError 126]'
      - '(error code: 126)'
      - Could not find module '
      - '(error code: 127)'
      - '[WinError 127]'
      - The specified module could not be found
      - error code 126
      - was not found. Reinstalling the program
      - Can't find dependent libraries
      - '[WinError 1114]'
      - Failed to load dynamic library (126)
    pattern: ^(?!.*Unable to load DLL)|0x8007
    cause: Windows cannot load a DLL, or one that it needs.
    fix: Install the Visual C++ runtime, and put the library's own DLLs beside it or on its search path.
  library-not-found:
    text:
      - cannot open shared object file
      - library "
      - (no such file)
      - ': image not found'
      - 'Library not loaded: '
      - 'DllNotFoundException: '
      - ' in java.library.path'
      - 'Error loading shared library '
      - ']] couldn''t find "lib'
      - 无法打开共享对象文件
      - Kann die Shared-Object-Datei nicht
      - ouvrir le fichier d'objet partagé
      - no se puede abrir el archivo del objeto compartido
    pattern: '(?P<library>(?:(?<=loaded: )|(?<=FoundException: )(?!Unable)|(?<=DLL '')|(?<=shared library '')|(?<=loading shared library )|(?<=couldn''t find "))[^\s:''"]{1,200}|[^\s:"''(,]{1,200}(?=: cannot open shared|: (?:无法打开共享|Kann die Shared|Ne peut ouvrir|no se puede abrir)|" not found|'' \(no such file\)|, \d+\): image not found| in java\.library\.path))'
    cause: The loader cannot find {library}, or found only one for another architecture.
    fix: Install it, ship it beside the binary with a search path of $ORIGIN, or set LD_LIBRARY_PATH.
    general: true
  python-version:
    text: ["undefined symbol: Py", "undefined symbol: _Py", "Python version mismatch: module was compiled"]
    pattern: '^(?!.*error: undefined)'
    cause: The extension module was built for another version of Python.
    fix: Install the wheel whose cp tag is this interpreter's, or build one for it.
  symbol-not-found:
    text:
      - ': undefined symbol: '
      - '(undefined symbol: '
      - 'Symbol not found: '
      - symbol not found in flat namespace
      - 'EntryPointNotFoundException: '
      - Failed to lookup symbol '
      - could not be located in the dynamic link library
      - cannot locate symbol "
    pattern: '(?:(?<!error)(?:: | \()undefined symbol: |symbol lookup error: undefined symbol: |Symbol not found: |flat namespace \(?''?|EntryPointNotFoundException: (?:Unable to find an entry point named '')?|lookup symbol ''|procedure entry point |locate symbol ")(?P<symbol>[\w.$]+)'
    cause: No loaded library defines {symbol}.
    fix: Ship the libraries of the same build, and link with -Wl,-z,defs to catch this earlier.
    general: true
  loader-missing:
    text: ["Could not open '/lib", "cannot execute: required file not found"]
    cause: The program's dynamic loader is not there, so the root file system is another system's.
    fix: Give qemu the target's root with -L, or use the build for this userland.
  bus-error:
    text: ["Bus error", "signal 7 (SIGBUS)"]
    cause: The program made an unaligned access, read a mapped file that was cut short, or filled /dev/shm.
    fix: Check that the model was copied whole and that tensor buffers are aligned. Give a container a larger --shm-size.
    general: true
  segmentation-fault:
    text:
      - Segmentation fault
      - signal 11 (SIGSEGV)
      - EXC_BAD_ACCESS
      - segmentation fault
      - signal SIGSEGV
      - 'SIGSEGV: segmentation violation'
      - 'exception: access violation'
      - Guru Meditation Error
      - 'AccessViolationException'
      - '(0xC0000005)'
    pattern: '^(?!ERROR: .* failed: \()'
    cause: The program crashed on a bad memory access. The line alone does not say why.
    fix: Run `audit` (a 16 KB-page kernel crashes 4 KB libraries) and `inspect` on the model.
    general: true
    symptom: true
  x86-glibc-on-musl:
    text: [Error loading shared library ld-linux-x86-64.so, Error loading shared library ld-linux.so.2]
    cause: The binary was built for the x86 architecture and glibc. This system has musl, as Alpine does, and on a Pi or another ARM machine the architecture is wrong too.
    fix: If `uname -m` shows another architecture, first take a build for that. Then build with `--set system=alpine`, or use a system with glibc.
  musl-system:
    text:
      - 'Error relocating '
      - Error loading shared library ld-linux
    pattern: ld-linux|symbol not found
    cause: The binary was built for glibc, and this system has musl, as Alpine does.
    fix: Build with `--set system=alpine`, or use a system with glibc. Check the architecture too, with `file` on the binary and `uname -m`.
  macos-too-old:
    text:
      - which was built for Mac OS X
      - which is newer than running OS
      - 'Symbol not found: ____chkstk_darwin'
    cause: The library was built for a newer macOS or iOS than this one.
    fix: Use an older release of it, or build it with a lower deployment target.
  macos-signature:
    text:
      - not valid for use in process
      - code signature invalid
      - because the developer cannot be verified
      - library load disallowed by system policy
    cause: macOS or iOS refuses the library's signature, or holds the download in quarantine.
    fix: Sign it with the app's identity, or run `xattr -d com.apple.quarantine` on it if you trust it.
  aborted:
    text:
      - Aborted (core dumped)
      - signal 6 (SIGABRT)
      - 'Fatal Python error: Aborted'
      - 'RuntimeError: Aborted()'
      - received signal SIGABRT
      - 'RuntimeError: abort('
    pattern: '^(?!ERROR: .* failed: \()'
    cause: The program aborted, as a kernel does when a check of its tensors fails. The line alone does not say why.
    fix: Look above for a message, check the inputs' shapes with `inspect`, and try a current runtime.
    general: true
    symptom: true
  heap-damaged:
    text:
      - double free or corruption
      - 'free(): invalid pointer'
      - 'malloc(): corrupted top size'
      - corrupted size vs. prev_size
      - 'munmap_chunk(): invalid pointer'
    cause: The heap is damaged. Usually more was written to a tensor than it holds, or the headers and the library differ in version.
    fix: Compare each copy with the tensor's bytes, keep the model alive, and run with AddressSanitizer.
    general: true
    symptom: true
  shared-memory:
    text: 'Fatal Python error: Bus error'
    cause: Python touched mapped memory that has no backing storage. In a container, /dev/shm is usually too small for the frames.
    fix: Raise the container's shm_size. Outside one, check that the model's file is whole.
    symptom: true
