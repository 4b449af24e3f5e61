"""Where products run: qemu, local, ssh and adb, behind one small interface."""
