/* Python 3.9's Python.h includes this header and uses nothing from it. Zig has none. */
