format: 1
description: Raspberry Pi 3 and Zero 2 W (BCM2837)
arches:
  armv7:
    core: cortex-a53
    isa: armv8-a
    features: [vfp, vfpv3, vfpv4, neon, idiv, fp-armv8, crc]
    copts: [-march=armv7-a, -mfpu=neon-vfpv4, -mfloat-abi=hard, -mtune=cortex-a53]
    qemu_cpu: max
    qemu_caveat: qemu has no cortex-a53 for 32-bit programs, and max executes more than it does
  aarch64:
    core: cortex-a53
    isa: armv8-a
    features: [neon, crc]
    copts: [-march=armv8-a, -mtune=cortex-a53]
    qemu_cpu: cortex-a53
