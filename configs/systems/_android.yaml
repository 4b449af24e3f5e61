format: 1
# Serves every name of the form android-<api>.
description: Android
os: android
libraries:
  - libEGL.so
  - libGLESv2.so
  - libGLESv3.so
  - libandroid.so
  - libc.so
  - libdl.so
  - liblog.so
  - libm.so
  - libnativewindow.so
  - libneuralnetworks.so
  - libstdc++.so
  - libvulkan.so
  - libz.so
