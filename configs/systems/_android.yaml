format: 1
# Used for every system name of the form android-<api>.
description: Android
os: android
libraries:
  - libEGL.so
  - libGLESv1_CM.so
  - libGLESv2.so
  - libGLESv3.so
  - libOpenMAXAL.so
  - libOpenSLES.so
  - libaaudio.so
  - libamidi.so
  - libandroid.so
  - libbinder_ndk.so
  - libc.so
  - libcamera2ndk.so
  - libdl.so
  - libicu.so
  - libjnigraphics.so
  - liblog.so
  - libm.so
  - libmediandk.so
  - libnativewindow.so
  - libneuralnetworks.so
  - libstdc++.so
  - libsync.so
  - libvulkan.so
  - libz.so
libraries_since:
  libGLESv3.so: 18
  libaaudio.so: 26
  libamidi.so: 29
  libbinder_ndk.so: 29
  libcamera2ndk.so: 24
  libicu.so: 31
  libmediandk.so: 21
  libnativewindow.so: 26
  libneuralnetworks.so: 27
  libsync.so: 26
  libvulkan.so: 24
symbol_prefixes:
  libEGL.so: [egl]
  libGLESv1_CM.so: [gl]
  libGLESv2.so: [gl]
  libGLESv3.so: [gl]
  libOpenMAXAL.so: [xa, XA_IID_]
  libOpenSLES.so: [sl, SL_IID_]
  libaaudio.so: [AAudio]
  libamidi.so: [AMidi]
  libandroid.so: [AAsset, AConfiguration, AHardwareBuffer, ALooper, ANative, ASharedMemory, ATrace]
  libc.so: [__errno, __sF, __stack_chk_, __system_property_, __libc_init, android_]
  libcamera2ndk.so: [ACamera, ACapture]
  libjnigraphics.so: [AndroidBitmap_, AImageDecoder]
  liblog.so: [__android_log_]
  libmediandk.so: [AImage, AMedia, AMEDIA]
  libnativewindow.so: [AHardwareBuffer, ANativeWindow]
  libneuralnetworks.so: [ANeuralNetworks]
  libstdc++.so: [_Znw, _Zna, _Zdl, _Zda, _ZSt7nothrow, __cxa_guard_, __cxa_pure_virtual]
  libsync.so: [sync_]
  libvulkan.so: [vk]
