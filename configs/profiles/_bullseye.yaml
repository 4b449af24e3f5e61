format: 1
# Extend this after a lean profile to make the build load on glibc 2.31.
system: raspios-bullseye
toolchain: debian-gcc12
