format: 1
# Extend this after a lean profile to make the build load on glibc 2.36.
system: raspios-bookworm
toolchain: debian-gcc12
