format: 1
description: Bazel, configure and the workspace
signatures:
  bazel-version:
    text:
      - trying to build requires Bazel
      - Current Bazel version is
      - Please upgrade your bazel installation
      - Please downgrade your bazel installation
      - Cannot find bazel
      - but that version is not installed
      - Bazel version check failed
      - This project requires Bazel
      - Bazel binary for the version specified in .bazelversion
      - expected at least bazel
      - or higher to build TensorFlow
      - or lower to build TensorFlow
    cause: Bazel is missing, or is not a release that the source tree accepts.
    fix: Use the one in the tree's .bazelversion, or for older trees in its configure.py.
  bazel-unknown-config:
    text: is not defined in any .rc file
    pattern: Config value '?(?P<config>[^' ]+)'? is not
    cause: This source tree defines no --config={config}.
    fix: Remove the flag, or use the fork or the TensorFlow version that has it.
  bazel-unknown-option:
    text: ["Unrecognized option: ", "Unknown startup option: "]
    pattern: "option: '?(?P<option>-[^' ]*)"
    cause: This Bazel release has no option {option}.
    fix: Correct the flag, or use the Bazel release that the tree's .bazelversion names.
  bazel-no-workspace:
    text:
      - is only supported from within a workspace
      - No WORKSPACE file found in
    cause: Bazel was started outside a folder with a WORKSPACE file.
    fix: Run it in the TensorFlow checkout. For DeepSpeech that is the tensorflow submodule.
  bazel-bzlmod:
    text: ["' from main repository"]
    pattern: No repository visible as '(?P<repository>[^']+)'
    cause: Bazel does not know {repository}. Bazel 8 ignores the WORKSPACE file that declares it.
    fix: Use the tree's own Bazel release, or pass --enable_workspace --noenable_bzlmod.
  bazel-install-damaged:
    text: "FATAL: corrupt installation: "
    cause: Files of Bazel's unpacked installation were changed or removed.
    fix: Delete the install folder that the line names; Bazel unpacks it again.
    environment: true
  bazel-process-wrapper:
    text: "Invalid cpu_value: "
    cause: A command in a repository rule printed nothing, so Bazel's helpers may not start.
    fix: Run process-wrapper from Bazel's install folder by hand, and supply what it lacks.
    environment: true
  bazel-interrupted:
    text: Bazel caught terminate signal
    cause: Something outside Bazel stopped it, such as a CI time limit.
    fix: Run it again with more time. Finished actions are kept.
    environment: true
  no-toolchain:
    text:
      - does not contain a toolchain for cpu
      - No toolchain found for cpu
      - No matching toolchains found for types
      - Unable to find a CC toolchain using toolchain resolution
      - no matching toolchains found for types
      - Unable to find a CC toolchain
      - No default_toolchain found for cpu
      - does not contain a toolchain for CPU
    cause: Bazel has no C++ toolchain for this CPU. For Android, no NDK was configured.
    fix: >-
      For Android, run ./configure with TF_SET_ANDROID_WORKSPACE=1 and ANDROID_NDK_HOME. Otherwise
      match --cpu to --crosstool_top; Bazel 7 needs --platforms and a registered toolchain.
  select-ambiguous:
    text: Illegal ambiguous match on configurable attribute
    cause: The conditions of two platforms both match, so the flags describe two targets at once.
    fix: >-
      Make --cpu, --platforms and --config name one platform. For Android, pass
      --config=android_arm64 or the like, and not --fat_apk_cpu alone.
  select-unmatched:
    text: "doesn't match this configuration"
    cause: A target has no branch for the platform that the flags describe.
    fix: Use a --cpu or --config that the listed conditions know, or leave that target out.
  ndk-layout:
    text:
      - 'No such file or directory: '''
      - /platforms but it is not a directory
      - Unable to read the Android NDK at
      - /platforms to be a directory
    pattern: 'No such file or directory: ''[^'']*/platforms/?''|/platforms but it|Unable to read the Android NDK.*platforms|platforms to be'
    cause: This TensorFlow expects the platforms folder that NDK 22 and later no longer have.
    fix: Use NDK 21 or older, or TensorFlow 2.15 or later.
  ndk-unsupported:
    text: ", which is not supported by Bazel"
    cause: The NDK is not a release that this TensorFlow supports.
    fix: Use one of the versions that the line lists.
    weak: true
  ndk-missing:
    text:
      - Either the path attribute of android_ndk_repository
      - Either the ANDROID_NDK_HOME environment variable
      - Either the path attribute of android_sdk_repository
      - Unable to read the Android NDK at
      - Unable to read the Android SDK at
      - ANDROID_NDK_HOME environment variable must be set
    cause: Bazel was not told where the Android NDK or SDK is.
    fix: Set ANDROID_NDK_HOME and ANDROID_HOME, and run ./configure again.
  python-configuration:
    text:
      - Python Configuration Error
      - Problem getting numpy include path
      - '''python'': No such file or directory'
      - Could not find requirements_lock
      - No module named 'distutils'
      - Specified python version
      - Invalid python library path
      - Cannot find python in PATH
      - Problem getting python include path
      - Unable to find Python
      - Cannot locate the Python
      - Could not find python binary
      - The current user is root, please run as non-root when using the hermetic
    unless_above: File "(?![^"]*(?:<string>|configure))[^"]*", line \d+.*\n.*(?:import|from) distutils.*\Z
    cause: The build's Python is missing, lacks a module, or is a version that the tree rejects.
    fix: Set PYTHON_BIN_PATH to a Python with numpy that is as old as the tree, and configure again.
  configure-prompt:
    text: Invalid ANDROID_NDK_HOME setting was provided
    cause: ./configure asked for the NDK, and did not get a folder with a source.properties.
    fix: Point ANDROID_NDK_HOME at the top of an unpacked NDK.
  native-client-link:
    text: no such package 'native_client'
    cause: The TensorFlow checkout has no working native_client link.
    fix: Run `ln -s ../native_client` in it, and let a container see the parent folder too.
  configure-not-run:
    text: '//tensorflow/tools/git:gen/'
    pattern: no such target|missing input file
    cause: Files that TensorFlow's configure script writes are missing, so it has not run in this checkout.
    fix: Run ./configure at the top of the TensorFlow checkout, and build again.
  deepspeech-fork:
    text: "no such target '//tensorflow:rpi3"
    cause: DeepSpeech is being built in a TensorFlow that lacks the settings of Mozilla's fork.
    fix: Use the commit of the fork that DeepSpeech's submodule points at.
  workspace-status:
    text: [Failed to determine workspace status, "fatal: No names found, cannot describe", No tags can describe]
    cause: The version stamp failed. It runs `git describe`, which needs a clone with its tags.
    fix: Run `git fetch --tags --unshallow`, or give another --workspace_status_command.
    survivable: true
  git-ownership:
    text: detected dubious ownership in repository
    cause: git refuses a checkout that belongs to another user, as in a container run as root.
    fix: Run the container as the checkout's owner, or add it to git's safe.directory.
    environment: true
    survivable: true
  hexagon-repository:
    text: "no such package '@hexagon_nn//"
    cause: TFLite's tools ask for the Hexagon library on every ARM CPU, and it is not available.
    fix: Supply the hexagon_nn archive, or patch those selects so that only Android takes it.
  patch-failed:
    text: [Error applying patch, patch does not apply, " FAILED at "]
    cause: A patch does not fit this version of the source.
    fix: Use the source version that it was written for, or refresh the patch.
  command-missing:
    text:
      - ': command not found'
      - ': not found'
      - ': Command not found'
      - is not recognized as an internal or external
      - is not recognized as the name of a cmdlet
      - ': No such file or directory'
      - comando não encontrado
      - commande introuvable
      - Kommando nicht gefunden
      - Befehl nicht gefunden
      - orden no encontrada
      - no se encontró la orden
      - comando non trovato
      - команда не найдена
      - 未找到命令
      - コマンドが見つかりません
    pattern: '(?:(?:bash|sh|line \d+|: \d+|sudo): (?=\S+ (?:command )?not found)|^g?make(?:\[\d+\])?: (?=\S+ (?:Command not|No such file))|[:：] ?(?=[\w./+-]+ ?[:：] ?(?:[Kc]omman?do n|comando n|commande intr|Befehl n|orden no|no se enc|команда|未找到命令|コマンド))|zsh: command not found: |env: ''?(?=\S+ No such)|''(?=[^'']+'' is not recognized as))(?P<program>[\w./+-]+)'
    cause: A script calls {program}, which is not installed where it runs.
    fix: Install it, or correct PATH.
    fix_for:
      bazel: Add its package to the image, or correct PATH; Bazel's actions do not inherit yours.
    general: true
  undeclared-inclusion:
    text: undeclared inclusion(s) in rule
    cause: A file includes a header that neither its dependencies nor the toolchain declare.
    fix: >-
      For a system header, add its folder to cxx_builtin_include_directories, or run
      `bazel clean --expunge` if the compiler was upgraded. For any other, add the dependency.
  target-not-visible:
    text: [is not visible from]
    cause: A target depends on one that is private to another package.
    fix: Depend on a public target, or pass --check_visibility=false.
  no-such-target:
    text:
      - no such target '
      - no such package '
      - Unable to find package for @
      - cannot load '
      - Extension file not found
      - Unable to load file '
      - missing input file '
    # Any other reason that follows is the cause, and not the label.
    pattern: '(?:no such (?:target|package) |cannot load |missing input file |Unable to (?:find package for|load file) )''?(?P<label>[^'' ]+?)(?:''(?:$|\.|: (?:target ''|BUILD file|The repository|Unable to load package|Package is considered|no such file|file doesn))|: The repository)'
    cause: Bazel cannot find {label}.
    fix: Check the label against this version of the tree; labels move between releases.
    general: true
  starlark-mismatch:
    text:
      - ''' is not defined'
      - has no field or method
      - no such attribute '
      - does not contain symbol
      - unexpected keyword '
      - does not have mandatory provider
      - got value of type '
      - missing value for mandatory attribute
      - unexpected keyword argument
      - is not callable
      - doesn't contain declared provider
      - no longer supported
      - syntax error at '
      - contains syntax errors
      - is experimental and thus unavailable
      - no native function or rule '
    pattern: '^(?:ERROR: (?=\S*(?:BUILD|\.bzl|WORKSPACE|\.bazel)|error loading|Analysis|in )|Error in \w+: |Error: (?=name ''|no native|''|.*(?:field or method|symbol|provider|experimental))|ERROR: (?=.*(?:is not defined|field or method|no such attribute|contain symbol|mandatory provider)))'
    unless_above: Traceback \(most recent call last\):\n\s+File "[^"]*\.py"
    cause: A BUILD or .bzl file uses a name that this Bazel or this tree does not have.
    fix: Use the tree's own Bazel release, and the TensorFlow version that the file was made for.
    general: true
  bazel-too-new:
    text:
      - The native http_archive rule is deprecated
      - The native git_repository rule is deprecated
      - Use --incompatible_
      - has been removed, add the following to your BUILD
      - cfg must be either 'host'
      - The `set` constructor for depsets is deprecated
      - '''single_file'' is no longer supported'
      - type 'depset' is not iterable
      - is deprecated and will be removed soon. It may be temporarily re-enabled
      - Constraints from @bazel_tools//platforms have been removed
      - no such package '@bazel_tools//platforms
      - cfg must be either 'target'
      - The native maven_jar rule is deprecated
      - The native new_http_archive rule is deprecated
      - Using cfg = "data" on an attribute is a noop
      - '''command'' must be of type string'
      - Returning a struct from a rule implementation function is deprecated
      - glob pattern '
    pattern: ^(?!.*glob pattern ')|allow_empty
    cause: This Bazel has removed something that the tree still uses.
    fix: Use the release in the tree's .bazelversion, or for older trees in its configure.py.
  bazel-backslash:
    text: ["Invalid escape sequence: ", "invalid escape sequence: "]
    pattern: ParseException|ERROR
    cause: A Windows path with backslashes reached a file that Bazel parses.
    fix: Give the paths of the NDK, the SDK and Python with forward slashes, and configure again.
  android-not-configured:
    text:
      - no such target '//external:android/
      - '''//external:android/crosstool'''
      - no such package '@androidndk
      - no such package '@androidsdk
      - without configuring an Android SDK
      - no_android_sdk_repository_error
      - '''@androidndk'' could not be resolved'
      - tools/android:sdk_toolchain_type
      - error executing command /bin/false
      - stub_armeabi-v7a
      - '@androidsdk//:'
      - The android_sdk_repository rule
      - configure an Android SDK
    pattern: ^(?!.*(?:stub_armeabi|@androidsdk//:|com\.android\.support))|ERROR.*(?:stub_armeabi|could not be resolved)
    cause: The workspace has no Android NDK or SDK.
    fix: Run ./configure, and answer yes to setting up the WORKSPACE for Android.
  bazel-windows-tools:
    text: ["BAZEL_VC", "BAZEL_SH", "vc_installation_error", "Visual C++ build tools"]
    pattern: (?i)error|couldn't find|not found|not set
    cause: Bazel cannot find Visual C++ or the bash of MSYS2.
    fix: Install both, and set BAZEL_VC and BAZEL_SH.
  bazel-xcode:
    text:
      - Xcode version must be specified
      - 'xcrun: error: '
      - SDK "iphoneos" cannot be located
      - 'no such file or directory: ''x86_64'''
      - 'no such file or directory: ''arm64'''
      - 'no such file or directory: ''armv7'''
      - requires Xcode, but active developer directory
      - not agreed to the Xcode license
      - Running xcode-locator
      - 'no such sysroot directory: ''-'
      - '" cannot be located'
    pattern: ^(?!.*xcode-locator)|xcode-locator.*failed
    cause: The build finds no full Xcode or no SDK in it, or remembers one that is gone.
    fix: Choose it with xcode-select, accept its licence, and run `bazel clean --expunge`.
    environment: true
  script-line-ends:
    text:
      - '\r'': No such file or directory'
      - '$''\r'': command not found'
      - '^M: bad interpreter'
      - ': command not found'
      - ': No such file or directory'
      - ': invalid option'
      - '\r'': command not found'
    pattern: '\\r''|\^M: bad|^: (?:command not found|No such file or directory|invalid option)\b'
    cause: A script has Windows line ends.
    fix: Check it out with core.autocrlf=false, or run dos2unix on it.
  android-sdk-level:
    text:
      - was requested but it is not installed in the Android SDK
      - Bazel requires Android build tools version
      - /lib/dx.jar
      - unknown option '--proto-format'
      - No Android SDK apis found
      - android_sdk_repository requires that at least one
      - No Android SDK build tools found
    pattern: requested|requires|missing input|proto-format|No Android SDK
    cause: The Android SDK lacks the API level or the build tools that this Bazel needs.
    fix: Install them with sdkmanager and configure again. Bazel before 5 needs build tools 30 or older.
  cuda-configuration:
    text:
      - Cuda Configuration Error
      - Could not find any cuda
      - Could not find any cudnn
      - Could not find any libcud
      - Could not find any NvInfer
      - Could not find any nccl
      - 'No library found under:'
      - Inconsistent CUDA toolkit path
      - Could not find any cublas
    cause: The tree is configured for CUDA, which TFLite does not need and this machine lacks.
    fix: Run ./configure again, and answer no to CUDA.
  bazel-label-mangled:
    text:
      - not a valid absolute pattern
      - invalid target format
    cause: A target's label is malformed. MSYS2 and Git Bash rewrite a leading // as a path.
    fix: Check its spelling; in those shells set MSYS2_ARG_CONV_EXCL="*".
  bazel-dependency-cycle:
    text: cycle in dependency graph
    cause: The targets depend on each other in a cycle.
    fix: Remove one of the dependencies that the log lists.
  bazel-package-missing:
    text:
      - 'Unable to load package for '
      - ''' is invalid because '''
    pattern: '(?:load package for |Label '')(?P<label>[^'' ]+?)(?:: BUILD file|'' is invalid because)'
    cause: Bazel cannot find {label}, since its folder has no BUILD file.
    fix: Check that the checkout is complete and of one version. Some trees name files that were never published.
    general: true
  bazel-ios-not-configured:
    text:
      - no such package 'tensorflow/lite/ios'
      - no such package 'tensorflow/lite/experimental/ios'
      - no such package 'tensorflow/lite/swift'
      - no such package 'tensorflow/lite/objc'
    cause: The tree is not configured for iOS, so its BUILD.apple files are not in use.
    fix: Run ./configure, and answer yes to iOS support.
  bazel-macos-uuid:
    text: missing LC_UUID load command
    cause: This macOS refuses programs without a UUID, and Bazel's Apple rules link their compiler wrapper without one.
    fix: Use a tree with a newer apple_support and Bazel, or build on macOS 15.
  bazel-output-missing:
    text: ''' was not created'
    pattern: output '(?P<file>[^']+)' was not created
    cause: A rule ran, and did not write {file}.
    fix: Run it with --subcommands, and check that the rule knows this platform's file names.
    general: true
  bazel-build-file:
    text:
      - /BUILD/
      - /build (Not a directory)
      - '/build: File exists'
      - /BUILD' is not a directory
    pattern: /BUILD/\S* is not a directory|Not a directory|File exists|' is not a directory
    cause: A folder named build collides with Bazel's BUILD file, on a disk that ignores case.
    fix: Give the build folder another name, as with Gradle's buildDir.
  bazel-workspace-cycle:
    text:
      - cycles detected during target parsing
      - Cycle in the workspace file detected
      - Failed to load Starlark extension '
      - cycles detected during computation of main repo mapping
      - Failed to load Skylark extension '
    cause: The WORKSPACE file loads from a repository before it is defined.
    fix: Copy the order of TensorFlow's own WORKSPACE, of the same version, and use its Bazel release.
  bazel-option-value:
    text: While parsing option -
    pattern: While parsing option (?P<option>-[^\s:]+)
    cause: Bazel does not accept the value in {option}.
    fix: Check it against `bazel help build`, and that the shell kept the command's quotes and line ends.
  bazel-symlink-loop:
    text: infinite symlink expansion detected
    cause: A link in the workspace leads back into it, often another checkout's bazel-* link.
    fix: Remove that link, or list its folder in .bazelignore.
  bazel-path-space:
    text: bazel does not currently work properly from paths containing spaces
    cause: The workspace's path has a space, which this Bazel cannot handle.
    fix: Move the checkout and --output_user_root to paths without one.
  bazel-toolchain-include:
    text: references a path outside of the execution root
    cause: An include path is absolute, which Bazel refuses.
    fix: Wrap that folder in a repository with new_local_repository, or declare it in the toolchain.
  script-interpreter:
    text: 'SyntaxError: '
    above: \.sh", line \d+
    cause: A bash script was given to Python.
    fix: Run it with bash.
  script-needs-bash:
    text:
      - ': Bad substitution'
      - ': Syntax error: "(" unexpected'
      - ': Syntax error: redirection unexpected'
      - Illegal option -o pipefail
    pattern: '\.sh: (?:\d+|line \d+): '
    cause: A bash script was run with sh, which lacks its syntax.
    fix: Run it with bash.
  android-support:
    text: '@androidsdk//com.android.support'
    pattern: no such (?:package|target)
    cause: The Android SDK lacks the old Support Repository, which this target uses.
    fix: Install "extras;android;m2repository" with sdkmanager.
  bazel-testonly:
    text: depends on testonly target
    cause: A target that is not a test depends on one that is only for tests.
    fix: Mark it testonly too, or drop the dependency. In an unchanged tree, use its own Bazel release.
  bazel-syntax:
    text: ': indentation error'
    pattern: '^ERROR: .*(?:\.bzl|BUILD|WORKSPACE)'
    cause: A file that Bazel reads is badly indented. For android.bzl, only one of the NDK and the SDK was configured.
    fix: Correct the line, or run ./configure with both.
  bazel-msvc-flags:
    text:
      - 'error: no such file or directory: ''/'
      - ': error: /W'
      - ': error: /D'
      - ': error: /std:'
    pattern: '''/(?:W\d|D[A-Z_]+|d2\w+|std:c\+\+\w+|experimental:\w+|Zc:\w+|arch:\w+|DEBUG|OPT:\w+)''|: error: /(?:W\d|D_|std:)'
    cause: MSVC's flags reached clang or GCC, as they do when Bazel builds for Android on Windows.
    fix: Build on Linux or in WSL, or take those flags out of .bazelrc and .tf_configure.bazelrc.
  bazel-ndk-too-new:
    text:
      - 'unknown argument: ''-gcc-toolchain'''
      - unsupported option '-gcc-toolchain'
      - unknown argument '-gcc-toolchain'
    cause: The NDK is newer than Bazel's built-in rules, which end at NDK 21.
    fix: Use NDK 21, or with TensorFlow 2.15 or later set ANDROID_NDK_VERSION to the NDK's real version and configure again.
  bazel-conflicting-actions:
    text: is generated by these conflicting actions
    cause: Two targets write the same file, as a cc_library x and a cc_binary libx.so do.
    fix: Rename one of the targets that the log lists, or build only one of them.
  make-command-missing:
    text: ' 127'
    pattern: 'make(?:\[\d+\])?: \*\*\* \[.*\] \w+ 127$'
    cause: A recipe calls a program that is not installed, which is what the shell's status 127 means.
    fix: Find its name in the line above, and install it or correct PATH.
    symptom: true
