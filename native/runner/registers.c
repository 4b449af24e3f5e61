/* Calls the library with a pattern in the callee-saved vector registers.
 *
 * A host program may leave anything there. A kernel that reads one of them before writing it
 * is right under one host and wrong under another. New threads inherit these registers. */
#include "runner.h"

typedef intptr_t (*Function)(const void*, const void*, uintptr_t);

#if defined(__aarch64__) || (defined(__arm__) && !defined(__SOFTFP__))

typedef struct {
  /* Loaded before the call. ARMv7 loads only the first 16 words. */
  uint32_t before[32];
  /* d8 to d15 after the call, which the library must have preserved. */
  uint32_t after[16];
  void* function;
} Call;

__attribute__((visibility("hidden"))) intptr_t forge_call_filled(const void*, const void*,
                                                                 uintptr_t, Call*);

/* Fills the registers from `before`, calls `function`, and saves d8-d15 to `after`. It is written
 * in assembly, because a compiler may use these registers between two statements.
 *
 *   AArch64    ARMv7    Holds
 *   x0-x2      r0-r2    the function's arguments, passed on unchanged; then its result
 *   x3         r3       the Call; then the function's address
 *   [sp, #80]  r4       the address of `after`, kept across the call
 *   v8-v15     d8-d15   the pattern; our caller's values are saved on the stack
 */
__asm__(
    ".pushsection .text.forge_call_filled, \"ax\", %progbits\n"
    ".balign 4\n"
    ".globl forge_call_filled\n"
    ".hidden forge_call_filled\n"
    ".type forge_call_filled, %function\n"
#if defined(__aarch64__)
    "forge_call_filled:\n"
    "  stp x29, x30, [sp, #-96]!\n"
    "  mov x29, sp\n"
    "  stp d8, d9, [sp, #16]\n"
    "  stp d10, d11, [sp, #32]\n"
    "  stp d12, d13, [sp, #48]\n"
    "  stp d14, d15, [sp, #64]\n"
    "  ld1 {v8.4s, v9.4s, v10.4s, v11.4s}, [x3], #64\n"
    "  ld1 {v12.4s, v13.4s, v14.4s, v15.4s}, [x3], #64\n"
    "  str x3, [sp, #80]\n"
    "  ldr x3, [x3, #64]\n"
    "  blr x3\n"
    "  ldr x3, [sp, #80]\n"
    "  stp d8, d9, [x3]\n"
    "  stp d10, d11, [x3, #16]\n"
    "  stp d12, d13, [x3, #32]\n"
    "  stp d14, d15, [x3, #48]\n"
    "  ldp d8, d9, [sp, #16]\n"
    "  ldp d10, d11, [sp, #32]\n"
    "  ldp d12, d13, [sp, #48]\n"
    "  ldp d14, d15, [sp, #64]\n"
    "  ldp x29, x30, [sp], #96\n"
    "  ret\n"
#else
#if defined(__thumb2__)
    /* In a Thumb file, clang always marks the symbol as Thumb, so the code must be Thumb too. */
    ".syntax unified\n"
    ".thumb\n"
    ".thumb_func\n"
#endif
    "forge_call_filled:\n"
    "  push {r4, lr}\n"
    "  vpush {d8-d15}\n"
    "  vldmia r3, {d8-d15}\n"
    "  add r4, r3, #128\n"
    "  ldr r3, [r4, #64]\n"
    "  blx r3\n"
    "  vstmia r4, {d8-d15}\n"
    "  vpop {d8-d15}\n"
    "  pop {r4, pc}\n"
#endif
    ".size forge_call_filled, . - forge_call_filled\n"
    ".popsection\n");

intptr_t call_library(const Condition* condition, void* function, const void* first,
                      const void* second, uintptr_t third) {
  if (condition->keeps_registers) return ((Function)function)(first, second, third);
  Call call;
  call.function = function;
  for (int word = 0; word < 32; word++) call.before[word] = condition->pattern;
  intptr_t result = forge_call_filled(first, second, third, &call);
  for (int word = 0; word < 16; word++) {
    if (call.after[word] != condition->pattern) {
      fail("registers", "the library did not preserve the callee-saved register d%d", 8 + word / 2);
    }
  }
  return result;
}

#else

/* x86-64 has no callee-saved vector registers. */
intptr_t call_library(const Condition* condition, void* function, const void* first,
                      const void* second, uintptr_t third) {
  (void)condition;
  return ((Function)function)(first, second, third);
}

#endif
