format: 1
description: iOS
os: apple
