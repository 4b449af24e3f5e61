"""The devices that run products: qemu, local, ssh and adb, behind one interface."""
