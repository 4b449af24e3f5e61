# Builds CPython for musl, with pip and NumPy, since neither Debian nor conda-forge has one.
#
# Argument: the target's name in Debian, whose static zlib and libffi are linked.
triple=$1 debian=/forge/sysroot/usr
cd /work/scratch/python
# Debian's libffi was compiled against glibc, and calls these by glibc's names.
cat >/tmp/names.c <<'END'
#include <stdio.h>
int __isoc23_sscanf(const char* text, const char* format, void* first, void* second) {
  return sscanf(text, format, first, second);
}
END
/forge/sdk/bin/cc -fPIC -c /tmp/names.c -o /tmp/names.o
mkdir /tmp/include
cp $debian/include/z*.h $debian/include/$triple/ffi*.h /tmp/include

for module in _asyncio _codecs_cn _codecs_hk _codecs_iso2022 _codecs_jp _codecs_kr _codecs_tw \
  _decimal _elementtree _interpchannels _interpqueues _interpreters _lsprof _multibytecodec _zoneinfo; do
  export py_cv_module_$module=n/a
done
./configure --host="${triple%%-*}-linux-musl" --build=x86_64-linux-gnu --prefix=/ \
  --with-build-python=python3 --without-ensurepip --without-mimalloc --without-doc-strings \
  --without-static-libpython --disable-ipv6 --disable-test-modules \
  CC=/forge/sdk/bin/cc AR="/forge/sdk/bin/zig ar" READELF=true OPT="-O1 -DNDEBUG -fPIC" LDFLAGS=-s \
  MODULE_BUILDTYPE=static CPPFLAGS=-I/tmp/include \
  ZLIB_CFLAGS=" " ZLIB_LIBS="$debian/lib/$triple/libz.a" \
  LIBFFI_CFLAGS=" " LIBFFI_LIBS="$debian/lib/$triple/libffi_pic.a /tmp/names.o" \
  ac_cv_file__dev_ptmx=yes ac_cv_file__dev_ptc=no
make -j"$(nproc)" python pybuilddir.txt

library=/work/root/lib/python$(python3 -c 'import sysconfig; print(sysconfig.get_python_version())')
mkdir -p /work/root/bin /work/root/lib
cp python /work/root/bin/python3
rm -r Lib/test Lib/idlelib
mv Lib "$library"
mkdir "$library/lib-dynload"
cp "$(cat pybuilddir.txt)"/_sysconfigdata*.py "$library"
python3 -m zipfile -e "$library"/ensurepip/_bundled/pip-*.whl "$library/site-packages"
cp -r ../numpy/* "$library/site-packages"
# With clang's headers, configure does not recognise musl, and leaves it out of the modules' suffix.
find "$library" -name '*.cpython-*.so' | while read -r file; do mv "$file" "${file%.cpython-*}.so"; done
find "$library" -name tests -prune -exec rm -r {} +
python3 -m compileall -q -j0 --invalidation-mode unchecked-hash "$library" || true
