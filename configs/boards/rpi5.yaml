format: 1
description: Raspberry Pi 5, 500 and Compute Module 5 (BCM2712)
aliases: [rpi500, rpi-cm5]
family: raspberry-pi
memory: 1GiB
# Its default kernel uses 16 KB pages.
page_size: 16384
arches:
  armv7:
    core: cortex-a76
    isa: armv8.2-a
    features: [vfp, vfpv3, vfpv4, neon, idiv, fp-armv8, crc, crypto, dotprod, fp16, lse, rdma, rcpc]
    copts: [-march=armv7-a, -mfpu=neon-vfpv4, -mfloat-abi=hard, -mtune=cortex-a76]
    profile: rpi3-ruy
    qemu_cpu: max
    qemu_caveat: qemu has no cortex-a76 for 32-bit programs, so they ran on its core "max", which has more instructions
    # This board runs only 64-bit kernels.
    cpuinfo: &cpuinfo
      cores: 4
      architecture: 8
      variant: 0x4
      part: 0xd0b
      revision: 1
      board_revision: d04170
  aarch64:
    core: cortex-a76
    isa: armv8.2-a
    features: [neon, crc, crypto, dotprod, fp16, lse, rdma, rcpc]
    copts: [-march=armv8.2-a, -mtune=cortex-a76]
    profile: rpi4-arm64
    qemu_cpu: cortex-a76
    cpuinfo: *cpuinfo
