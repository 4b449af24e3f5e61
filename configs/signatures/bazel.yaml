format: 1
description: Bazel, configure and the workspace
signatures:
  bazel-version:
    text:
      - trying to build requires Bazel
      - Current Bazel version is
      - Please upgrade your bazel installation
      - Please downgrade your bazel installation
    cause: This Bazel is not a release that the source tree accepts.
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
    text: is only supported from within a workspace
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
      - "No matching toolchains found for types"
      - Unable to find a CC toolchain using toolchain resolution
    cause: Bazel has no C++ toolchain for this CPU. For Android, no NDK was configured.
    fix: >-
      For Android, run ./configure with TF_SET_ANDROID_WORKSPACE=1 and ANDROID_NDK_HOME. Otherwise
      match --cpu to --crosstool_top; Bazel 7 needs --platforms and a registered toolchain.
  ndk-layout:
    text: "No such file or directory: '"
    pattern: "No such file or directory: '[^']*/platforms/?'"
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
    cause: Bazel was not told where the Android NDK or SDK is.
    fix: Set ANDROID_NDK_HOME and ANDROID_HOME, and run ./configure again.
  python-configuration:
    text:
      - Python Configuration Error
      - Problem getting numpy include path
      - "'python': No such file or directory"
      - Could not find requirements_lock
      - No module named 'distutils'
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
  deepspeech-fork:
    text: "no such target '//tensorflow:rpi3"
    cause: DeepSpeech is being built in a TensorFlow that lacks the settings of Mozilla's fork.
    fix: Use the commit of the fork that DeepSpeech's submodule points at.
  workspace-status:
    text: [Failed to determine workspace status, "fatal: No names found, cannot describe", No tags can describe]
    cause: The version stamp failed. It runs `git describe`, which needs a clone with its tags.
    fix: Run `git fetch --tags --unshallow`, or give another --workspace_status_command.
  git-ownership:
    text: detected dubious ownership in repository
    cause: git refuses a checkout that belongs to another user, as in a container run as root.
    fix: Run the container as the checkout's owner, or add it to git's safe.directory.
    environment: true
  hexagon-repository:
    text: "no such package '@hexagon_nn//"
    cause: TFLite's tools ask for the Hexagon library on every ARM CPU, and it is not available.
    fix: Supply the hexagon_nn archive, or patch those selects so that only Android takes it.
  patch-failed:
    text: [Error applying patch, patch does not apply, " FAILED at "]
    cause: A patch does not fit this version of the source.
    fix: Use the source version that it was written for, or refresh the patch.
  command-missing:
    text: [": command not found", ": not found"]
    pattern: '(?:bash|sh|line \d+|: \d+): (?P<program>[\w./+-]+): (?:command )?not found'
    cause: A script calls {program}, which is not installed where it runs.
    fix: Add its package to the image, or correct PATH; Bazel's actions do not inherit yours.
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
    text: ["no such target '", "no such package '"]
    pattern: no such (?:target|package) '(?P<label>[^']+)'
    cause: Bazel cannot find {label}.
    fix: Check the label against this version of the tree; labels move between releases.
    general: true
  starlark-mismatch:
    text: ["' is not defined", has no field or method, got unexpected keyword argument]
    pattern: '^(?:ERROR: |Error)'
    cause: A BUILD or .bzl file uses a name that this Bazel or this tree does not have.
    fix: Use the tree's own Bazel release, and the TensorFlow version that the file was made for.
    general: true
