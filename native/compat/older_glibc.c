/* Debian's ruy was compiled for trixie. It calls these functions, which older systems lack. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#pragma GCC visibility push(hidden)

#if !__GLIBC_PREREQ(2, 38)
long __isoc23_strtol(const char* text, char** end, int base) { return strtol(text, end, base); }
#endif

#if !__GLIBC_PREREQ(2, 34)

/* std::__throw_bad_array_new_length, new in GCC 11. ruy never allocates an array that long. */
void _ZSt28__throw_bad_array_new_lengthv(void) { abort(); }

#ifdef __arm__
/* `wide` is a timespec with 64-bit time: each field takes 64 bits, including padding. */
int __clock_gettime64(clockid_t clock, int64_t wide[2]) {
  struct timespec now = {0, 0};
  int status = clock_gettime(clock, &now);
  wide[0] = now.tv_sec;
  wide[1] = now.tv_nsec;
  return status;
}
#endif

#endif

#pragma GCC visibility pop
