format: 1
description: Raspberry Pi 3 and Zero 2 W (BCM2837)
family: raspberry-pi
arches:
  armv7:
    core: cortex-a53
    isa: armv8-a
    features: [vfp, vfpv3, vfpv4, neon, idiv, fp-armv8, crc]
    copts: [-march=armv7-a, -mfpu=neon-vfpv4, -mfloat-abi=hard, -mtune=cortex-a53]
    qemu_cpu: max
    qemu_caveat: qemu has no cortex-a53 for 32-bit programs, so they ran on its core "max", which has more instructions
    # Its 32-bit kernel calls the core ARMv7, and every Pi's chip BCM2835.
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
    qemu_cpu: cortex-a53
    cpuinfo:
      cores: 4
      architecture: 8
      variant: 0x0
      part: 0xd03
      revision: 4
      board_revision: a02082
