# What the scripts in this folder build from. None of it goes into a product.
musl:
  - debian: pool/main/m/musl/musl_1.2.5.orig.tar.gz
    sha256: &musl a9a118bbe84d8764da0ea0d28b3ab3fae8477fc7e4085d90102b8596fc7c75e4
  - url: https://musl.libc.org/releases/musl-1.2.5.tar.gz
    sha256: *musl
# Its first two numbers must match those of the Python in the image debian-make.
python:
  - debian: pool/main/p/python3.13/python3.13_3.13.5.orig.tar.xz
    sha256: &python 93e583f243454e6e9e4588ca2c2662206ad961659863277afcdb96801647d640
  - url: https://www.python.org/ftp/python/3.13.5/Python-3.13.5.tar.xz
    sha256: *python
numpy:
  aarch64:
    - wheel: numpy-2.2.4-cp313-cp313-musllinux_1_2_aarch64.whl
      sha256: 31504f970f563d99f71a3512d0c01a645b692b12a63630d6aafa0939e52361e6
  x86_64:
    - wheel: numpy-2.2.4-cp313-cp313-musllinux_1_2_x86_64.whl
      sha256: 81413336ef121a6ba746892fad881a83351ee3e1e4011f52e97fba79233611fd
