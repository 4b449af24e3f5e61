# Each path in the workspace, and the folder of native/ that is copied there.
folders:
  forge/fixes: fixes
  forge/operators: operators
  forge/python/binding: python
  forge/repos/ruy/neon: kernels
