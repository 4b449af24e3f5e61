# Builds musl for ARMv6, since Debian's C libraries all need ARMv7. It also gets the name of glibc's
# loader, and runs a program that was linked against glibc once glibc_on_musl.so is preloaded.
cd /work/scratch/musl
./configure --target=arm-linux-musleabihf --disable-static --disable-optimize CC=/forge/sdk/bin/cc \
  CFLAGS="-O2 -march=armv6zk -mfpu=vfp -marm" LIBCC=/forge/sdk/lib/libgcc.a
make -j"$(nproc)" lib/libc.so

mkdir -p /work/root/lib
cp lib/libc.so /work/root/lib/ld-musl-armhf.so.1
ln -s ld-musl-armhf.so.1 /work/root/lib/ld-linux-armhf.so.3
/forge/sdk/bin/cc -O2 -fPIC -shared /tmp/glibc_on_musl.c -o /work/root/lib/glibc_on_musl.so
