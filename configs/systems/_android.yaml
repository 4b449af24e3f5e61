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
libraries_since:
  libGLESv3.so: 18
  libnativewindow.so: 26
  libneuralnetworks.so: 27
  libvulkan.so: 24
symbol_prefixes:
  libEGL.so: [egl]
  libGLESv2.so: [gl]
  libGLESv3.so: [gl]
  libandroid.so: [AAsset, AConfiguration, AHardwareBuffer, ALooper, ANative, ASharedMemory, ATrace]
  libc.so: [__errno, __sF, __stack_chk_, __system_property_, __libc_init, android_]
  liblog.so: [__android_log_]
  libnativewindow.so: [AHardwareBuffer, ANativeWindow]
  libneuralnetworks.so: [ANeuralNetworks]
  libstdc++.so: [_Znw, _Zna, _Zdl, _Zda, _ZSt7nothrow, __cxa_guard_, __cxa_pure_virtual]
  libvulkan.so: [vk]
