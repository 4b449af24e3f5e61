format: 1
description: Raspberry Pi Zero, Zero W and Compute Module 1 (BCM2835)
aliases: [rpi-zero-w, rpi-zerow, rpi-cm1]
family: raspberry-pi
memory: 512MiB
arches:
  armv6:
    core: arm1176jzf-s
    isa: armv6zk
    features: [vfp]
    # With plain armv6, 64-bit atomics would be library calls.
    copts: [-march=armv6zk, -mfpu=vfp, -mfloat-abi=hard, -marm, -mtune=arm1176jzf-s, -munaligned-access]
    profile: rpi-zero
    qemu_cpu: arm1176
    # The kernel reports this core as ARMv7.
    cpuinfo:
      cores: 1
      architecture: 7
      variant: 0x0
      part: 0xb76
      revision: 7
      hardware: BCM2835
      board_revision: 9000c1
