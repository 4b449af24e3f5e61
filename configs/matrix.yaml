format: 1
# A wrong answer can come from one compiler alone, so each architecture is built by all of them.
# Where an axis has the profile's own value, the build is the plain profile.
axes:
  profile: [host, rpi3, rpi4-arm64]
  toolchain: [debian-gcc14, debian-gcc13, debian-clang19]
exclude:
  # The host build is for development, and nothing is shipped from an older compiler there.
  - {profile: host, toolchain: debian-gcc13}
include:
  - profile: "*"
not_built:
  ios-*: it needs Xcode on a macOS host
  rpi3-ruy-tf2.2: it keeps a defect on purpose, so its smoke must fail
# No emulator here runs these, so they are released on the audit alone, and the report says so.
# With a phone attached, delete the line.
required_checks:
  "*android*": [audit]
