format: 1
description: The small program with which checks call a library on a device
label: //forge/runner:forge_runner
role: runner
