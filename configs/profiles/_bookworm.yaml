format: 1
# Laid over a lean profile, this makes it load on glibc 2.36.
system: raspios-bookworm
toolchain: debian-gcc12
# bookworm's XNNPACK is too old for TensorFlow 2.14, and trixie's needs glibc 2.38.
delegates: {remove: [xnnpack]}
