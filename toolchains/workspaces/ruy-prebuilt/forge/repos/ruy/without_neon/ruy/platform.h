#include_next <ruy/platform.h>

#if RUY_PLATFORM_ARM_32
#undef RUY_PLATFORM_NEON
#define RUY_PLATFORM_NEON 0
#endif
