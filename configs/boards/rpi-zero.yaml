format: 1
description: Raspberry Pi Zero, Zero W and 1 (BCM2835)
aliases: [rpi-zero-w, rpi-zerow, rpi1, rpi-cm1]
arches:
  armv6:
    core: arm1176jzf-s
    isa: armv6zk
    features: [vfp]
    copts: [-march=armv6, -mfpu=vfp, -mfloat-abi=hard, -marm]
    qemu_cpu: arm1176
