format: 1
description: Raspberry Pi 3, Zero 2 W and Compute Module 3 (BCM2837)
aliases: [rpi-zero2, rpi-zero2w, rpi-zero2-w, rpi-zero-2, rpi-zero-2w, rpi-zero-2-w, rpi-cm3]
family: raspberry-pi
# The Pi 3 A+ and the Zero 2 W.
memory: 512MiB
arches:
  armv7:
    core: cortex-a53
    isa: armv8-a
    features: [vfp, vfpv3, vfpv4, neon, idiv, fp-armv8, crc]
    copts: [-march=armv7-a, -mfpu=neon-vfpv4, -mfloat-abi=hard, -mtune=cortex-a53]
    profile: rpi3-ruy
    qemu_cpu: max
    qemu_caveat: qemu has no cortex-a53 for 32-bit programs, so they ran on its core "max", which has more instructions
    # The 32-bit kernel reports this core as ARMv7, and the chip of every Pi as BCM2835.
    cpuinfo:
      cores: 4
      architecture: 7
      variant: 0x0
      part: 0xd03
      revision: 4
      hardware: BCM2835
      board_revision: a02082
  aarch64:
    core: cortex-a53
    isa: armv8-a
    features: [neon, crc]
    copts: [-march=armv8-a, -mtune=cortex-a53]
    profile: rpi4-arm64
    qemu_cpu: cortex-a53
    cpuinfo:
      cores: 4
      architecture: 8
      variant: 0x0
      part: 0xd03
      revision: 4
      board_revision: a02082
