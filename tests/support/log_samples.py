"""For each signature, a line as the tool prints it. Paths and names are made up."""

_SAMPLES = """
adb-none: adb: no devices/emulators found
adb-offline: error: device offline
adb-permissions: ????????????    no permissions
adb-several: error: more than one device/emulator
adb-unauthorized: adb: device unauthorized.
ssh-denied: pi@board: Permission denied (publickey,password).
ssh-host-key: Host key verification failed.
ssh-no-sftp: ash: /usr/libexec/sftp-server: not found
ssh-unreachable: ssh: connect to host board port 22: No route to host
qemu-cpuinfo: error="getCPUInfo for pattern: Cpu architecture: not found"
qemu-cpu-model: qemu-arm: unable to find CPU model 'cortex-a53'
compiler-killed: gcc: internal compiler error: Killed (program cc1plus)
compiler-killed: collect2: error: ld terminated with signal 9 [Killed]
compiler-killed: ERROR: /w/BUILD:1:1: Compiling a.cc failed: (Killed): gcc failed: error executing
out-of-memory: virtual memory exhausted: Cannot allocate memory
bazel-heap: java.lang.OutOfMemoryError: Java heap space
bazel-server-died: Server terminated abruptly (error code: 14, error message: 'Socket closed')
disk-full: a.cc:9:1: fatal error: error writing to /tmp/cc1.s: No space left on device
too-many-files: ERROR: java.io.IOException: /w/a.h (Too many open files)
too-many-processes: bash: fork: retry: Resource temporarily unavailable
container-user: Error: $USER is not set, and unable to look up name of current user: (error: 0)
container-home: FATAL: mkdir('/.cache/bazel/_bazel_ci'): (error: 13): Permission denied
docker-denied: permission denied while trying to connect to the Docker daemon socket
docker-down: Cannot connect to the Docker daemon at unix:///run/docker.sock.
user-namespaces: bwrap: setting up uid map: Permission denied
download-checksum: Error downloading [u] to /f: Checksum was 8c25d143 but wanted 6d8ed482
download-checksum: Checksum was sha256-66Pz= but wanted sha256-9a+/=
download-certificate: java.io.IOException: Error downloading [u] to /f: PKIX path building failed
download-gone: All mirrors are down: [Connection reset, GET returned 404 Not Found]
download-unreachable: java.io.IOException: Error downloading [u] to /f: Unknown host: example.org
download-failed: java.io.IOException: Error downloading [u] to /f: Read timed out
archive-damaged: java.io.IOException: Error extracting /f.tar.gz to /d: Unexpected end of ZLIB
bazel-version: ERROR: The project you're trying to build requires Bazel 4.2.2 (specified in /w)
bazel-version: Current Bazel version is 0.13.0- (@non-git), expected at least 0.15.0
bazel-unknown-config: ERROR: Config value 'noaws' is not defined in any .rc file
bazel-unknown-option: ERROR: --distinct_host :: Unrecognized option: --distinct_host
bazel-no-workspace: ERROR: The 'build' command is only supported from within a workspace
bazel-bzlmod: ERROR: No repository visible as '@ruy' from main repository
bazel-install-damaged: FATAL: corrupt installation: file '/i/A-server.jar' is missing or modified.
bazel-process-wrapper: Error in fail: Invalid cpu_value: x
bazel-interrupted: Bazel caught terminate signal; cancelling pending invocation.
no-toolchain: ERROR: '@local_config_cc//:toolchain' does not contain a toolchain for cpu 'arm64-v8a'
ndk-layout: FileNotFoundError: [Errno 2] No such file or directory: '/ndk/platforms'
ndk-unsupported: WARNING: The NDK version in /ndk is 25, which is not supported by Bazel (official
ndk-missing: ERROR: Either the path attribute of android_ndk_repository or the ANDROID_NDK_HOME
python-configuration: /usr/bin/env: 'python': No such file or directory
configure-prompt: UserInputError: Invalid ANDROID_NDK_HOME setting was provided 10 times in a row.
native-client-link: ERROR: Skipping '//native_client:a.so': no such package 'native_client': BUILD
deepspeech-fork: ERROR: /w/native_client/BUILD:68:1: no such target '//tensorflow:rpi3': target
workspace-status: fatal: No names found, cannot describe anything.
git-ownership: fatal: detected dubious ownership in repository at '/w'
hexagon-repository: ERROR: /w/BUILD:1:1: no such package '@hexagon_nn//': not resolved
patch-failed: Hunk #1 FAILED at 12.
command-missing: /bin/bash: line 3: perl: command not found
undeclared-inclusion: ERROR: /w/BUILD:1:1: undeclared inclusion(s) in rule '//a:b':
target-not-visible: ERROR: in cc_binary rule //a:b: target '//c:d' is not visible from target
no-such-target: ERROR: no such target '//tensorflow/lite:gone': target 'gone' not declared
starlark-mismatch: ERROR: /w/BUILD:91:1: name 'tf_cc_shared_object' is not defined
fp16-format: x16.c:31:11: error: unknown type name 'float16x8_t'
march-native: clang: error: the clang compiler does not support '-march=native'
compiler-too-old: cc1: error: invalid feature modifier \u2018bf16\u2019 in '-march=armv8.2-a+bf16'
compiler-too-old: clang: error: the clang compiler does not support '-march=armv8.2-a+i8mm'
compiler-too-old: clang: error: unknown argument: '-mavxvnniint8'
compiler-too-old: gcc: error: unrecognized command-line option '-mavx512fp16'
instruction-not-enabled: /tmp/c.s:1: Error: selected processor does not support `vsdot.s8 q1,q2,q3'
intrinsic-not-enabled: a.h:1:1: error: inlining failed in call: target specific option mismatch
vector-conversions: a.c:1:1: error: incompatible type for argument 1 of 'vaddq_s32'
thumb1-hard-float: a.c:1:1: sorry, unimplemented: Thumb-1 hard-float VFP ABI
hard-float-without-fpu: cc1: error: '-mfloat-abi=hard': selected architecture lacks an FPU
flag-for-another-cpu: gcc: error: unrecognized command-line option '-mfpu=neon-vfpv4'
unknown-flag: clang: error: unknown argument: '-fno-canonical-system-headers'
missing-standard-include: a.cc:1:1: error: 'numeric_limits' is not a member of 'std'
cxx-standard: a.h:79:2: error: #error "C++ versions less than C++14 are not supported."
abseil-variant: a.cc:1:1: error: no matching function for call to 'absl::holds_alternative<T>(V&)'
flatbuffers-version: s.h:2:4: error: static assertion failed: Non-compatible flatbuffers version \
included
opencl-headers: a.h:1:1: error: unknown type name 'cl_ndrange_kernel_command_properties_khr'
xnnpack-api: a.cc:1:1: error: 'xnn_run_squared_difference_nd_f32' was not declared in this scope
gl-headers: a.h:1:10: fatal error: EGL/egl.h: No such file or directory
soft-float-headers: stubs.h:7:11: fatal error: gnu/stubs-soft.h: No such file or directory
missing-header: a.cc:1:10: fatal error: 'sox.h' file not found
warning-as-error: a.c:1:5: error: unused variable 'x' [-Werror,-Wunused-variable]
redefinition: a.cc:616:21: error: redefinition of 'int x'
compiler-crash: a.cc:1:1: internal compiler error: Segmentation fault
compiler-missing: process-wrapper-legacy.cc:58: "execvp(/t/gcc, ...)": No such file or directory
host-tool-for-target: bazel-out/k8-opt-exec-50AE0418/bin/protoc: 9: Syntax error: "(" unexpected
libatomic: ImportError: /s/wrapper.so: undefined symbol: __atomic_compare_exchange_8
string-abi: a.cc:(.text+0x1): undefined reference to `n(std::__cxx11::basic_string<char> const&)'
float-abi: ld: error: a.out uses VFP register arguments, b.o does not
object-for-another-cpu: ld: b.o: error adding symbols: file in wrong format
not-position-independent: ld: a.o: relocation R_ARM_MOVW_ABS_NC is not allowed; recompile with -fPIC
branch-out-of-range: a.o:(.text+0x4): relocation truncated to fit: R_ARM_CALL against `f'
nativewindow: /usr/bin/ld: cannot find -lnativewindow: No such file or directory
missing-library: ld.lld: error: unable to find library -lEGL
duplicate-symbol: ld: b.o:(.bss+0x0): multiple definition of `x'; a.o: first defined here
undefined-reference: ld.lld: error: undefined symbol: ruy::Context::Context()
system-too-old: ./bench: /lib/libm.so.6: version `GLIBC_2.29' not found (required by ./bench)
illegal-instruction: Illegal instruction (core dumped)
elf-class: OSError: /l/liba.so: wrong ELF class: ELFCLASS64
wrong-machine: /system/bin/sh: ./benchmark_model: not executable: 64-bit ELF file
wrong-machine: qemu-aarch64: ./a: Invalid ELF image for this architecture
wrong-machine: bash: ./a: cannot execute binary file: Exec format error
page-size: liba.so: ELF load command address/offset not page-aligned
page-size: dlopen failed: "a.so" program alignment (4096) cannot be smaller than system page size
executable-stack: ImportError: a.so: cannot enable executable stack as shared object requires
text-relocations: dlopen failed: "liba.so" has text relocations
noexec-mount: liba.so: failed to map segment from shared object
static-tls: ImportError: libgomp.so.1: cannot allocate memory in static TLS block
not-a-library: ./a: error while loading shared libraries: liba.so: invalid ELF header
android-cxx-runtime: CANNOT LINK EXECUTABLE "./a": library "libc++_shared.so" not found
android-api: dlopen failed: cannot locate symbol "strtod_l" referenced by "liba.so"
library-not-found: ./a: libkenlm.so: cannot open shared object file: No such file or directory
symbol-not-found: ./a: symbol lookup error: liba.so: undefined symbol: TfLiteModelCreate
loader-missing: qemu-arm: Could not open '/lib/ld-linux-armhf.so.3': No such file or directory
bus-error: qemu: uncaught target signal 7 (Bus error) - core dumped
segmentation-fault: F libc    : Fatal signal 11 (SIGSEGV), code 2 (SEGV_ACCERR), fault addr 0x70
operator-missing: ERROR: Didn't find op for builtin opcode 'FULLY_CONNECTED' version '12'. An older
flex-operator: ERROR: Select TensorFlow op(s), included in the given model, is(are) not supported
custom-operator: ERROR: Encountered unresolved custom op: edgetpu-custom-op.
not-a-tflite-model: ERROR: Model provided has model identifier 'ion ', should be 'TFL3'
model-unreadable: ERROR: Could not open 'm.tflite'.
input-layers: The number of items in --input_layer_shape (1,2, with 1 items) must match the number
dynamic-tensors: ERROR: Attempting to use a delegate that only supports static-sized tensors with a
opencl-missing: ERROR: Can not open OpenCL library on this device - dlopen failed
gpu-no-backend: ERROR: TfLiteGpuDelegate Init: OpenGL-based API disabled
gpu-no-device: ERROR: No GPU on current platform.
gpu-kernel: ERROR: Failed to build program executable - Build program failure
gpu-thread: TfLiteGpuDelegate Invoke: GpuDelegate must run on the same thread where it was \
initialized.
gpu-not-built: WARN: GPU acceleration is unsupported on this platform.
gpu-rejected: ERROR: TfLiteGpuDelegate Init: No shader implementation for transpose
delegate-failed: Failed to apply XNNPACK delegate.
delegate-unused: Though NNAPI delegate is explicitly applied, the model graph will not be executed \
by the delegate.
benchmark-flag: WARN: Unconsumed cmdline flags: --use_hexagon=true
results-differ: Mismatched elements: 392911 / 393216 (99.9%)
speech-model-version: Specified model file version (0) is incompatible with minimum version \
supported by this client (3).
speech-runtime: Data loss: Can't parse models.tflite as binary proto
speech-scorer: Error: Trie file version mismatch (4 instead of expected 3). Update your trie file.
"""
SAMPLES = [tuple(line.split(": ", 1)) for line in _SAMPLES.strip().splitlines()]

# What a build or a run that succeeds may print.
NOISE = [
    "WARNING: Download from https://example.org/a.zip failed: GET returned 404 Not Found",
    "WARNING: The major revision of the Android NDK referenced by rule 'androidndk' is 25.",
    "INFO: Found 1 target...",
    "[224 / 2,346] Compiling tensorflow/lite/error_reporter.cc; 3s local",
    "a.cc:7:3: warning: ignoring return value: error: unchecked [-Wunused-result]",
    '    7 |   puts("error: No space left on device");',
    "a.cc:9:1: note: 'absl::Status error: ' declared here",
    "  gcc -Werror=format -c std::error::code.cc",
    "ERROR: Following operations are not supported by GPU delegate:",
    "Error in cpuinfo: prctl(PR_SVE_GET_VL) failed",
    "-- Looking for sys/auxv.h: not found",
    "make: [Makefile:3: clean] Error 1 (ignored)",
    "+ echo 'ERROR: usage'",
    "",
]
