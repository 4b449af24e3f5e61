format: 1
description: A binary that does not start or load on the target
signatures:
  system-too-old:
    text: "' not found (required by"
    pattern: "version [`'](?P<version>[\\w.]+)' not found"
    cause: The binary needs {version}, which the target's libraries do not have.
    fix: Build for an older `system`, or upgrade the target. `audit` names the symbols.
  illegal-instruction:
    text: ["Illegal instruction", "signal 4 (SIGILL)"]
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
      - "not executable: 64-bit ELF file"
      - "not executable: 32-bit ELF file"
      - "has unexpected e_machine: "
      - " instead of EM_"
    cause: The file is for another architecture than the machine that runs it.
    fix: >-
      Check it with `audit --file`. Bazel 7 ignores --crosstool_top without --platforms, and
      --fat_apk_cpu alone builds for the host.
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
    text: [invalid ELF header, ": file too short", has bad ELF magic]
    cause: The library is truncated, or is a Git LFS pointer or a link that was copied as text.
    fix: Copy it again and compare checksums; `audit --file` says what it is.
  android-cxx-runtime:
    text: 'library "libc++_shared.so" not found'
    cause: The NDK's C++ library was not shipped with the binary.
    fix: Push libc++_shared.so beside it and set LD_LIBRARY_PATH, or link the library statically.
  android-api:
    text: 'cannot locate symbol "'
    pattern: cannot locate symbol "(?P<symbol>[^"]+)"
    cause: Nothing on the phone defines {symbol}; often the build's API level is above the phone's.
    fix: Build for the phone's API level, and ship the libraries of the same NDK.
  library-not-found:
    text: [cannot open shared object file, 'library "']
    pattern: '(?P<library>[^\s:"]{1,200})(?:: cannot open shared|" not found)'
    cause: The loader cannot find {library}, or found only one for another architecture.
    fix: Ship it beside the binary with a search path of $ORIGIN, or set LD_LIBRARY_PATH.
    general: true
  symbol-not-found:
    text: ": undefined symbol: "
    pattern: '(?<!error): undefined symbol: (?P<symbol>[\w.$]+)'
    cause: No loaded library defines {symbol}.
    fix: Ship the libraries of the same build, and link with -Wl,-z,defs to catch this earlier.
    general: true
  loader-missing:
    text: ["Could not open '/lib", "cannot execute: required file not found"]
    cause: The program's dynamic loader is not there, so the root file system is another system's.
    fix: Give qemu the target's root with -L, or use the build for this userland.
  bus-error:
    text: ["Bus error", "signal 7 (SIGBUS)"]
    cause: The program made an unaligned access, or read a mapped file that was cut short.
    fix: Check that the model was copied whole, and that tensor buffers are aligned.
    general: true
  segmentation-fault:
    text: ["Segmentation fault", "signal 11 (SIGSEGV)"]
    pattern: '^(?!ERROR: .* failed: \()'
    cause: The program crashed on a bad memory access. The line alone does not say why.
    fix: Run `audit` (a 16 KB-page kernel crashes 4 KB libraries) and `inspect` on the model.
    general: true
