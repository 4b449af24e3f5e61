format: 1
description: What ./configure and make need, besides a compiler. The stand-ins for qemu are built here
suite: trixie
packages: [coreutils, dash, diffutils, findutils, grep, libpython3-stdlib, make, mawk, python3-minimal, sed]
links: {/usr/bin/awk: mawk}
