format: 1
description: Raspberry Pi 2 Model B v1.1 (BCM2836)
family: raspberry-pi
memory: 1GiB
arches:
  armv7:
    core: cortex-a7
    isa: armv7ve
    features: [vfp, vfpv3, vfpv4, neon, idiv]
    copts: [-march=armv7-a, -mfpu=neon-vfpv4, -mfloat-abi=hard, -mtune=cortex-a7]
    profile: rpi3-ruy
    qemu_cpu: cortex-a7
    cpuinfo:
      cores: 4
      architecture: 7
      variant: 0x0
      part: 0xc07
      revision: 5
      hardware: BCM2835
      board_revision: a01041
