/* The parts of glibc's ABI that our ARMv6 builds use and musl lacks. Only qemu loads this. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

/* <stdio.h> and <locale.h> would declare musl's forms of what is defined here. */
typedef void* Locale;
int fseek(void* stream, long offset, int whence);

const unsigned short** __ctype_b_loc(void);
const int32_t** __ctype_tolower_loc(void);
const int32_t** __ctype_toupper_loc(void);

long long strtoll_l(const char* text, char** end, int base, Locale locale) {
  (void)locale;
  return strtoll(text, end, base);
}

unsigned long long strtoull_l(const char* text, char** end, int base, Locale locale) {
  (void)locale;
  return strtoull(text, end, base);
}

/* glibc's headers read a locale's character tables. To musl, the null categories mean "C". */
static struct {
  void* categories[13];
  const unsigned short* classes;
  const int32_t *lower, *upper;
} c_locale;

Locale newlocale(int categories, const char* name, Locale base) {
  (void)categories, (void)name, (void)base;
  c_locale.classes = *__ctype_b_loc();
  c_locale.lower = *__ctype_tolower_loc();
  c_locale.upper = *__ctype_toupper_loc();
  return &c_locale;
}

void freelocale(Locale locale) { (void)locale; }

int fseeko(void* stream, long offset, int whence) { return fseek(stream, offset, whence); }

int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
  return pthread_atfork(prepare, parent, child);
}

/* Memory use and stack traces are only reported, so these give empty ones. */
struct mallinfo {
  int counts[10];
};

struct mallinfo mallinfo(void) { return (struct mallinfo){{0}}; }

int backtrace(void** frames, int most) {
  (void)frames, (void)most;
  return 0;
}
