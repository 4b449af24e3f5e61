# Turns Zig into a plain clang, with a sysroot for one target.
#
# `zig cc` rejects -march and -mfpu, needs a writable cache, and links its own memcpy and exp in
# place of the C library's. So it runs only here, where it builds the run-time libraries and shows
# its flags. The result, in /work/toolchain, runs from /forge/sdk.
#
# Arguments: Zig's target, Zig's CPU, and the prefix of the target's binutils.
target=$1 cpu=$2 binutils=$3
zig=/work/zig result=/work/toolchain home=/forge/sdk
mkdir -p $result/bin $result/lib $result/include /work/scratch
cd /work/scratch

echo 'int main() { delete new int; }' >sample.cc
export ZIG_GLOBAL_CACHE_DIR=/work/scratch/cache ZIG_VERBOSE_CC=1 ZIG_VERBOSE_LINK=1
$zig/zig c++ -target "$target" -mcpu="$cpu" -O2 -fPIC -pie -dynamic sample.cc -o sample 2>log ||
  { tail log; exit 1; }

flags=
set -- $(grep -m1 ' clang sample.cc ' log)
while [ $# -gt 0 ]; do
  case $1 in
  -target) flags="$flags --target=$2" ;;
  -D_*) flags="$flags $1" ;;
  -isystem)
    name=$(echo "${2#*/lib/}" | tr / -)
    cp -r "$2" "$result/include/$name"
    case $name in
    libcxx*) flags="$flags -cxx-isystem $home/include/$name" ;;
    *) flags="$flags -idirafter $home/include/$name" ;;
    esac
    ;;
  esac
  shift
done

cd $result/lib
for file in $(grep '^ld.lld .* -o sample ' /work/scratch/log); do
  case $file in
  */sample.o) ;;
  cache/* | /work/scratch/cache/*) (cd /work/scratch && cp "$file" $result/lib) ;;
  esac
done

# Only the compiler's helpers stay visible, so the C library's functions are the system's own.
ar p libcompiler_rt.a >compiler_rt.o
"${binutils}objcopy" --wildcard --keep-global-symbol='_*' compiler_rt.o
"${binutils}ar" rcD libgcc.a compiler_rt.o
rm libcompiler_rt.a compiler_rt.o

# These are the names that clang and Bazel link by. The linker reads a text file as a script.
ln -s Scrt1.o crt1.o
for name in crti.o crtn.o crtbegin.o crtbeginS.o crtend.o crtendS.o \
  libatomic.a libdl.a libm.a libpthread.a librt.a libutil.a; do
  [ -e $name ] || echo '/* Zig needs no such file. */' >$name
done
echo 'INPUT(libunwind.a)' >libgcc_s.a
echo 'INPUT(libc++.a libc++abi.a libunwind.a)' >libstdc++.a
[ -e libc.so ] || echo "GROUP(libc_nonshared.a AS_NEEDED($(echo lib*.so.*)))" >libc.so

cd $result/bin
mv $zig/zig zig
printf '#!/bin/sh\nexec %s/bin/zig ld.lld "$@"\n' $home >ld.lld
cat >cc <<END
#!/bin/sh
exec $home/bin/zig clang --no-default-config -Qunused-arguments -nostdinc $flags \\
  --sysroot=$home -B$home/lib -L$home/lib --ld-path=$home/bin/ld.lld "\$@"
END
chmod +x cc ld.lld
