# Each path in the workspace, and the folder of native/ that is copied there.
folders:
  forge/repos/ruy: compat
  forge/repos/ruy/neon: kernels
