/* The parts of glibc's ABI that libc++ uses and musl lacks. See toolchains/stand-ins/. */
#define _GNU_SOURCE
#include <locale.h>
#include <stdint.h>
#include <stdlib.h>

const unsigned short** __ctype_b_loc(void);
const int32_t** __ctype_tolower_loc(void);
const int32_t** __ctype_toupper_loc(void);

long long strtoll_l(const char* text, char** end, int base, locale_t locale) {
  (void)locale;
  return strtoll(text, end, base);
}

unsigned long long strtoull_l(const char* text, char** end, int base, locale_t locale) {
  (void)locale;
  return strtoull(text, end, base);
}

/* glibc's headers read a locale's character tables. To musl, the null categories mean "C". */
static struct {
  void* categories[13];
  const unsigned short* classes;
  const int32_t *lower, *upper;
} c_locale;

/* musl's own is a weak symbol. */
locale_t newlocale(int categories, const char* name, locale_t base) {
  (void)categories, (void)name, (void)base;
  c_locale.classes = *__ctype_b_loc();
  c_locale.lower = *__ctype_tolower_loc();
  c_locale.upper = *__ctype_toupper_loc();
  return (locale_t)&c_locale;
}
