/* Debian's ruy calls strtol by the name that glibc 2.38 gave it, to read RUY_PATHS. */
#include <stdlib.h>

#if !__GLIBC_PREREQ(2, 38)
__attribute__((visibility("hidden"))) long __isoc23_strtol(const char* text, char** end, int base) {
  return strtol(text, end, base);
}
#endif
