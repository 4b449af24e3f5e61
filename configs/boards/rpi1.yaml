format: 1
description: Raspberry Pi 1 (BCM2835)
family: raspberry-pi
memory: 256MiB
arches:
  armv6:
    core: arm1176jzf-s
    isa: armv6zk
    features: [vfp]
    copts: [-march=armv6zk, -mfpu=vfp, -mfloat-abi=hard, -marm, -mtune=arm1176jzf-s, -munaligned-access]
    profile: rpi-zero
    qemu_cpu: arm1176
    cpuinfo:
      cores: 1
      architecture: 7
      variant: 0x0
      part: 0xb76
      revision: 7
      hardware: BCM2835
      board_revision: "0002"
