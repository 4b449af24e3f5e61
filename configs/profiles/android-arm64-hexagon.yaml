format: 1
extends: android-arm64
description: Android on Snapdragon, with the Hexagon delegate too
delegates: [hexagon]
proven: rendered
