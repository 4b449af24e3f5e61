format: 1
description: Raspberry Pi 4, 400 and Compute Module 4 (BCM2711)
aliases: [rpi400, rpi-cm4, rpi-cm4s]
family: raspberry-pi
memory: 1GiB
arches:
  armv7:
    core: cortex-a72
    isa: armv8-a
    features: [vfp, vfpv3, vfpv4, neon, idiv, fp-armv8, crc]
    copts: [-march=armv7-a, -mfpu=neon-vfpv4, -mfloat-abi=hard, -mtune=cortex-a72]
    profile: rpi3-ruy
    qemu_cpu: max
    qemu_caveat: qemu has no cortex-a72 for 32-bit programs, so they ran on its core "max", which has more instructions
    # 32-bit Raspberry Pi OS starts the 64-bit kernel on this board.
    cpuinfo: &cpuinfo
      cores: 4
      architecture: 8
      variant: 0x0
      part: 0xd08
      revision: 3
      board_revision: c03114
  aarch64:
    core: cortex-a72
    isa: armv8-a
    features: [neon, crc]
    copts: [-march=armv8-a, -mtune=cortex-a72]
    profile: rpi4-arm64
    qemu_cpu: cortex-a72
    cpuinfo: *cpuinfo
