format: 1
description: A small program that checks use to call a library on a device
label: //forge/runner:forge_runner
role: runner
