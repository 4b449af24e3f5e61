format: 1
description: Memory, disk, containers and downloads
signatures:
  compiler-killed:
    text:
      - Killed signal terminated program
      - "internal compiler error: Killed (program"
      - ld terminated with signal 9
      - "unable to execute command: Killed"
      - "failed: (Killed): "
    cause: The compiler or linker was killed, which nearly always means that memory ran out.
    fix: Set FORGE_JOBS (Bazel's --jobs) to a lower number, or give the container more memory.
    environment: true
  out-of-memory:
    text:
      - virtual memory exhausted
      - out of memory allocating
      - "LLVM ERROR: out of memory"
      - Cannot allocate memory
      - "Out of memory: Killed process"
    cause: A program could not get the memory that it asked for.
    fix: Run fewer jobs at once (FORGE_JOBS), or add memory or swap.
    environment: true
  bazel-heap:
    text: [java.lang.OutOfMemoryError, bazel ran out of memory]
    cause: Bazel's own JVM ran out of memory or of threads.
    fix: Give the container more memory, or start Bazel with a larger --host_jvm_args=-Xmx.
    environment: true
  bazel-server-died:
    text: Server terminated abruptly
    cause: Bazel's server process vanished. Usually the kernel killed it for memory.
    fix: Look in dmesg and in the jvm.out that the line names, then run fewer jobs (FORGE_JOBS).
    environment: true
  disk-full:
    text: [No space left on device, Disk quota exceeded, no space left on device]
    cause: A disk is full, or has no inodes left.
    fix: Free space with `clean`, or point FORGE_CACHE at a larger disk.
    environment: true
  too-many-files:
    text: Too many open files
    cause: The limit on open files is too low for this build.
    fix: Raise it with `ulimit -n`, or run fewer jobs at once.
    environment: true
  too-many-processes:
    text: ["fork: Resource temporarily unavailable", "fork: retry: Resource temporarily"]
    cause: The limit on processes was reached.
    fix: Raise `ulimit -u` or the container's process limit, or run fewer jobs at once.
    environment: true
  container-user:
    text: ["$USER is not set", unable to look up name of current user, "getpwuid(): uid not found"]
    cause: The container runs under a user id that has no name in its /etc/passwd.
    fix: Set USER, and HOME to a writable folder, in the container's environment.
    environment: true
  container-home:
    text: ["): Permission denied", "): Read-only file system"]
    pattern: mkdir\('(?P<folder>[^']*)'\)
    cause: Bazel cannot create {folder}, because its user may not write there.
    fix: Set HOME to a writable folder, or pass --output_user_root.
    environment: true
  docker-denied:
    text: permission denied while trying to connect to the
    cause: This user may not talk to the Docker daemon.
    fix: Add the user to the docker group and log in again, or use --engine embedded.
    environment: true
  docker-down:
    text: Cannot connect to the Docker daemon
    cause: No Docker daemon answers.
    fix: Start it or correct DOCKER_HOST, or use --engine embedded.
    environment: true
  user-namespaces:
    text:
      - No permissions to create new namespace
      - No permissions to creating new namespace
      - Creating new namespace failed
      - "setting up uid map: Permission denied"
    cause: The kernel does not let this user create the namespaces that a sandbox needs.
    fix: Allow unprivileged user namespaces, or use --engine docker.
    environment: true
  download-checksum:
    text: [" but wanted "]
    pattern: Checksum was (?P<got>\S+) but wanted (?P<wanted>[\w+/=.-]+)
    cause: >-
      A download has the checksum {got}, not the pinned {wanted}. The host repacked the archive,
      or a proxy answered in its place.
    fix: Supply the original archive from a mirror. Change the pin only after comparing contents.
    environment: true
  download-certificate:
    text:
      - PKIX path building failed
      - "SSL certificate problem: "
      - server certificate verification failed
      - certificate verify failed
      - trustAnchors parameter must be non-empty
    cause: The server's certificate is not trusted, as happens behind a proxy that inspects TLS.
    fix: Add the proxy's certificate to the trust store (Java has its own), or use a mirror.
    environment: true
  download-gone:
    text: [GET returned 404 Not, GET returned 403 Forbidden, GET returned 410 Gone]
    cause: No origin of an archive serves it any more.
    fix: Supply the archive from a mirror or a local folder, with the same checksum.
    environment: true
  download-unreachable:
    text:
      - "Unknown host: "
      - java.net.UnknownHostException
      - "Could not resolve host: "
      - Temporary failure in name resolution
      - Temporary failure resolving '
    cause: A host name does not resolve, so this machine or container has no way out to it.
    fix: Set HTTPS_PROXY or a mirror, or `fetch` where there is a network and build --offline.
    environment: true
  download-failed:
    text:
      - "Error downloading ["
      - All mirrors are down
      - "fatal: unable to access '"
      - "fatal: early EOF"
      - "E: Failed to fetch "
    cause: A download failed or was cut off.
    fix: Run it again. If it fails each time, supply the file from a mirror or a local folder.
    environment: true
    general: true
  archive-damaged:
    text: ["Error extracting ", "gzip: stdin: unexpected end of file", "Unexpected EOF in archive"]
    cause: An archive could not be unpacked; it is incomplete or is not what its name says.
    fix: Delete the copy that the line names, and fetch it again.
    environment: true
    general: true
