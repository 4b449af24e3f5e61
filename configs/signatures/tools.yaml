format: 1
description: The programs that write logs, and their terms. If a log matches several, the first listed is used
tools:
  forge:
    text: --bazelrc=/forge/run/
    runs: bazel
    terms: {copts: copts, cxxopts: cxxopts, linkopts: linkopts, jobs: FORGE_JOBS}
  bazel:
    text: [bazel-out/, /_bazel_, "INFO: Elapsed time: ", Build did NOT complete, "/BUILD:", "/BUILD.bazel:", bazel build]
    terms: {copts: "Bazel's flags, as --copt=", cxxopts: "Bazel's flags, as --cxxopt=", linkopts: "Bazel's flags, as --linkopt=", jobs: "Bazel's --jobs"}
  cmake:
    text: [CMakeFiles/, CMake Error, CMakeLists.txt, "-- Configuring ", "] Building C"]
    terms:
      copts: CMAKE_C_FLAGS and CMAKE_CXX_FLAGS
      cxxopts: CMAKE_CXX_FLAGS
      linkopts: CMAKE_EXE_LINKER_FLAGS and CMAKE_SHARED_LINKER_FLAGS
      jobs: the -j of `cmake --build`
  gradle:
    text: ["> Task :", "FAILURE: Build failed", Execution failed for task]
    terms: {jobs: "Gradle's --max-workers"}
  make:
    text: ["make: ", "make[1]: "]
    terms: {copts: CFLAGS and CXXFLAGS, cxxopts: CXXFLAGS, linkopts: LDFLAGS, jobs: "make's -j"}
