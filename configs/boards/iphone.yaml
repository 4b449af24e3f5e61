format: 1
description: An iPhone or iPad
os: apple
page_size: 16384
arches:
  aarch64:
    core: any Apple arm64 core
    isa: armv8-a
    features: [neon, crypto]
