format: 1
description: CMake, when it configures TFLite and what that downloads
signatures:
  cmake-too-new:
    text:
      - Compatibility with CMake < 3.5 has been removed
      - may not be set to OLD behavior because this version of CMake
    cause: CMake 4 refuses a dependency that asks for a very old CMake.
    fix: Pass -DCMAKE_POLICY_VERSION_MINIMUM=3.5, or use CMake 3.
  cmake-too-old:
    text:
      - or higher is required.  You are running version
      - or higher is required. You are running version
      - is not known to this version of CMake
      - but CMake does not know the compile flags
      - Unrecognized "version" field
    cause: This CMake is older than the project asks for.
    fix: Install a newer one, as with `pip install cmake`.
  cmake-host-tools:
    text: [TFLITE_HOST_TOOLS_DIR, Host 'flatc' compiler has not been found]
    pattern: '(?i)please|not been found|not valid|need'
    cause: A cross build needs a flatc that runs on this machine.
    fix: Build tensorflow/lite/tools/cmake/native_tools/flatbuffers first, and set TFLITE_HOST_TOOLS_DIR.
  cmake-processor:
    text:
      - Unrecognized CMAKE_SYSTEM_PROCESSOR
      - Unrecognized XNNPACK_TARGET_PROCESSOR
      - Unsupported XNNPACK_TARGET_PROCESSOR
      - Unsupported architecture for XNNPACK
      - CMAKE_SYSTEM_PROCESSOR not defined
      - Unrecognized CMAKE_SYSTEM_NAME
      - Unsupported CMAKE_OSX_ARCHITECTURES
      - Unsupported XNNPACK build with multiple OSX architectures
      - Unsupported Visual Studio architecture
    cause: XNNPACK or cpuinfo does not know the name that was given for the target's CPU or system.
    fix: Set CMAKE_SYSTEM_PROCESSOR to armv7 or aarch64, or pass -DTFLITE_ENABLE_XNNPACK=OFF.
  cmake-export-set:
    text:
      - that is not in any export set
      - that is not in the export set
      - which is prefixed in the build directory
      - which is prefixed in the source directory
      - that is not in this export set
    cause: TFLite is to be installed, but the dependencies that it downloaded are not.
    fix: Turn TFLITE_ENABLE_INSTALL off, or install them first and set CMAKE_FIND_PACKAGE_PREFER_CONFIG=ON.
  cmake-no-compiler:
    text: [is not a full path to an existing compiler tool, is not a full path and was not found in the PATH, _COMPILER could be found, "_COMPILER not set, after EnableLanguage"]
    cause: CMake cannot find the compiler.
    fix: Install it, or give its full path in CMAKE_C_COMPILER and CMAKE_CXX_COMPILER, in a new build folder.
  cmake-package:
    text:
      - 'Could NOT find '
      - Could not find a package configuration file provided by
      - Could not find a configuration file for package
    pattern: (?:^\s+|CMake Error.*)Could (?:NOT find|not find a (?:package configuration file provided by|configuration file for package)) "?(?P<package>[\w.+-]*)
    unless_above: CMake Warning(?![\s\S]*CMake Error)
    cause: CMake cannot find the required package {package}.
    fix: Install it for the target, and add its prefix to CMAKE_PREFIX_PATH.
  cmake-source-missing:
    text:
      - 'Cannot find source file:'
      - No SOURCES given to target
      - determine linker language for target
    cause: CMakeLists.txt names a file that this tree, or a dependency that it downloaded, lacks.
    fix: Build a tagged release in a new build folder, so that all parts are of one version.
  cmake-checksum:
    text: ["does not match expected value", "HASH mismatch"]
    cause: A download does not have the pinned checksum.
    fix: Download it again in a new build folder; if it fails again, use a release with a newer pin.
    environment: true
  cmake-wrong-folder:
    text:
      - does not appear to contain CMakeLists.txt
      - does not contain a CMakeLists.txt file
      - which is not an existing directory
      - Could not read presets from
      - is not a CMake build directory
      - 'Error: could not load cache'
      - 'Error: not a CMake build directory'
      - No targets specified and no makefile found
      - 'loading ''build.ninja'':'
      - The source directory "
    pattern: ^(?!.*(?:presets from|source directory ")).|File not found|does not (?:exist|appear)|is a file
    cause: The build was pointed at a folder that holds no project, or that was never configured.
    fix: Give CMake tensorflow/lite of a complete checkout, from 2.4 on, with its submodules; LiteRT's presets are in litert/.
  cmake-target-twice:
    text:
      - another target with the same name already exists
      - Some (but not all) targets in this export set were already defined
    cause: Two parts of the build bring in the same dependency.
    fix: Let TFLite and the project share one copy, or build TFLite separately and import it.
  cmake-compiler-broken:
    text: is not able to compile a simple test program
    cause: The compiler cannot build a trivial program with these flags.
    fix: Read its output below that line, and check the toolchain's path, flags and sysroot.
    symptom: true
  make-no-rule:
    text:
      - 'No rule to make target '
      - missing and no known rule to make it
      - 'ninja: error: unknown target'
    cause: The build needs a file or a target that this tree does not have, and that nothing makes.
    fix: Check that the command is for this version. A prebuilt library must exist for each ABI, and dependencies must be downloaded first.
  cmake-stale-cache:
    text:
      - is different than the directory
      - Does not match the generator used previously
      - 'does not match the source '
      - does not match the platform used previously
    cause: The build folder was configured for another place, source or generator.
    fix: Use a new build folder.
  cmake-build-program:
    text:
      - CMAKE_MAKE_PROGRAM is not set
      - unable to find a build program
      - could not find git for clone
      - could not find any instance of Visual Studio
    cause: 'CMake cannot find a program that it needs: make, Ninja, Visual Studio or git.'
    fix: Install the one that the line names, or choose another generator with -G.
  cmake-file-missing:
    text:
      - Could not find toolchain file
      - 'include could not find '
    cause: A toolchain file or a module that CMake was told to read is not there.
    fix: Give its full path, and check that the checkout is complete.
  cmake-target-missing:
    text:
      - but the target was not found
      - which is not built by this project
      - Cannot specify link libraries for target
      - get_target_property() called with non-existent target
      - does not already exist
      - The following imported targets are referenced, but are missing
      - Cannot specify include directories for target
    pattern: ^(?!.*does not already exist)|ALIAS|target "
    cause: A CMake target is used that nothing has defined.
    fix: Add or find its package first. An installed TFLite also needs its dependencies' packages.
  cmake-not-found:
    text:
      - but they are set to NOTFOUND
      - -NOTFOUND', needed by
      - 'using the following names:'
      - IMPORTED_LOCATION not set for imported target
    pattern: NOTFOUND|Could not find \w+ using|IMPORTED_LOC
    cause: CMake did not find a library or a header folder that the project uses.
    fix: Build or install it for the target, and set the variable that the log names to its path.
  cmake-not-built:
    text: file INSTALL cannot find
    cause: The install step needs a file that was never built.
    fix: Run `cmake --build .` before installing, with the same configuration.
  cmake-command:
    text: Unknown CMake command "
    pattern: command "(?P<command>\w+)
    cause: CMake has no command {command}. The module that defines it was not included, or this CMake is too old.
    fix: Configure from the project's top folder with a current CMake, in a new build folder.
    general: true
  cmake-preset:
    text:
      - No such preset in
      - No such build preset in
      - Could not use disabled preset
    cause: This tree has no such CMake preset for this system.
    fix: Choose one from `cmake --list-presets`.
  cmake-generator:
    text:
      - Could not create named generator
      - does not support platform specification
      - does not support toolset specification
      - nmake' '-?'
    cause: The generator that CMake was given, or chose, is not on this machine or does not take these options.
    fix: Choose an installed one with -G; `cmake --help` lists them. Only Visual Studio takes -A.
  cmake-in-source:
    text:
      - In-source builds not allowed
      - In-source builds are not allowed
      - In-source builds are not permitted
    cause: CMake was run in the source folder, which a dependency refuses.
    fix: Delete CMakeCache.txt and CMakeFiles there, and configure in a folder of its own.
  cmake-subdirectory:
    text:
      - add_subdirectory not given a binary directory
      - is already used to build a source directory
    cause: add_subdirectory needs a build folder of its own for this source folder.
    fix: Give it one as the second argument, and add each source folder once.
  cmake-android:
    text:
      - 'Android: Neither the NDK or a standalone toolchain was found'
      - 'Invalid Android ABI:'
      - Invalid Android NDK revision
      - 'Android: The API level'
      - Invalid Android STL
      - is no longer supported.  Please switch to either c++_shared
    cause: CMake has no NDK, or was given an ABI, API level or C++ library that this NDK lacks.
    fix: Use the NDK's build/cmake/android.toolchain.cmake, with -DANDROID_ABI=arm64-v8a and a supported ANDROID_PLATFORM.
  make-syntax:
    text:
      - '*** missing separator'
      - '*** commands commence before first target'
      - '*** recipe commences before first target'
      - Requires make version
    cause: make cannot read the Makefile. A recipe is indented with spaces, or this make is too old or not GNU's.
    fix: Indent recipes with a tab, and use GNU make 3.82 or later (gmake on macOS).
  make-option:
    text: is no longer supported in the TFLM Makefile
    cause: The command is for an older Makefile of TFLite Micro.
    fix: Follow this checkout's own README; kernels are now chosen with OPTIMIZED_KERNEL_DIR.
  idf-component:
    text: Failed to resolve component '
    pattern: component '(?P<component>[^']+)'
    cause: ESP-IDF cannot find the component {component}.
    fix: Add it with `idf.py add-dependency`, or put its folder in EXTRA_COMPONENT_DIRS. tflite-lib is now esp-tflite-micro.
