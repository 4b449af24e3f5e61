// The inner loops of the ARMv7 NEON kernels. strips.h describes their arguments and data layout.
//
// They are scheduled for in-order cores: every load walks forward through its strip and comes
// several instructions before its first use, and four independent products separate dependent ones.
// No loop touches the stack, and none reads beyond its strips.
#if defined(__arm__) && defined(__ARM_NEON)

.syntax unified
.arm

.macro begin name
  .section .text.\name, "ax", %progbits
  .balign 16
  .globl \name
  .hidden \name
  .type \name, %function
\name:
.endm

.macro end name
  .size \name, . - \name
.endm

// forge_neon_8bit_4x2 and forge_neon_8bit_4x2_full
//
//   r0  start of the left-hand strip     q0-q1    two left-hand lines, 16 values each
//   r1  position in the right-hand data  q2-q3    two right-hand columns, 16 values each
//   r2  depth                            q4-q7    16-bit products
//   r3  right-hand strips left           q8-q11   32-bit sums of column 0, one register a row
//   r4  depth left in this strip         q12-q15  32-bit sums of column 1, one register a row
//   r5  position in the left-hand strip
//   ip  position in `sums`

// Adds pairs of 16-bit products in q4-q7 into four 32-bit accumulators, or initializes them.
.macro widen op, a, b, c, d
  \op\().s16 \a, q4
  \op\().s16 \b, q5
  \op\().s16 \c, q6
  \op\().s16 \d, q7
.endm

// Two lines in q0-q1 times two columns in q2-q3, at depths 0-7 and 8-15.
.macro low_2x2
  vmull.s8 q4, d0, d4
  vmull.s8 q5, d2, d4
  vmull.s8 q6, d0, d6
  vmull.s8 q7, d2, d6
.endm

.macro high_2x2 op
  \op\().s8 q4, d1, d5
  \op\().s8 q5, d3, d5
  \op\().s8 q6, d1, d7
  \op\().s8 q7, d3, d7
.endm

// Leaves products in q4-q7, which the caller must still widen into the accumulators a-d. The `full`
// form widens each half separately, so that -128 x -128 twice cannot overflow 16 bits.
.macro products_2x2 full, op, a, b, c, d
  low_2x2
  .if \full
    widen \op, \a, \b, \c, \d
    high_2x2 vmull
  .else
    high_2x2 vmlal
  .endif
.endm

// 16 steps of depth. `first` and `then` are the first and second widening instruction for each
// accumulator: vpaddl initializes it, and vpadal adds to it. Rows 2 and 3 are left to be widened.
.macro step_4x2 full, first, then
  products_2x2 \full, \first, q8, q9, q12, q13
  vld1.8 {d0-d3}, [r5]!
  widen \then, q8, q9, q12, q13
  products_2x2 \full, \first, q10, q11, q14, q15
.endm

.macro load_4x2
  vld1.8 {d0-d3}, [r5]!
  vld1.8 {d4-d7}, [r1]!
.endm

// Sums the lanes of four accumulators, each given as two halves, into `low` and `high`.
.macro fold low, high, a0, a1, b0, b1, c0, c1, e0, e1
  vadd.i32 \a0, \a0, \a1
  vadd.i32 \b0, \b0, \b1
  vadd.i32 \c0, \c0, \c1
  vadd.i32 \e0, \e0, \e1
  vpadd.i32 \low, \a0, \b0
  vpadd.i32 \high, \c0, \e0
.endm

.macro multiply_4x2 name, full, then
begin \name
  ldr ip, [sp]
  push {r4, r5}
  vpush {d8-d15}
.L\name\()_next_strip:
  mov r5, r0
  load_4x2
  subs r4, r2, #16
  step_4x2 \full, vpaddl, \then
  bne .L\name\()_second_step
  widen \then, q10, q11, q14, q15
  b .L\name\()_store
.L\name\()_second_step:
  load_4x2
  widen \then, q10, q11, q14, q15
  b .L\name\()_multiply
.L\name\()_next_step:
  load_4x2
  widen vpadal, q10, q11, q14, q15
.L\name\()_multiply:
  subs r4, r4, #16
  step_4x2 \full, vpadal, vpadal
  bne .L\name\()_next_step
  widen vpadal, q10, q11, q14, q15
.L\name\()_store:
  fold d0, d1, d16, d17, d18, d19, d20, d21, d22, d23
  fold d2, d3, d24, d25, d26, d27, d28, d29, d30, d31
  subs r3, r3, #1
  vst1.32 {d0-d3}, [ip]!
  bne .L\name\()_next_strip
  vpop {d8-d15}
  pop {r4, r5}
  bx lr
end \name
.endm

multiply_4x2 forge_neon_8bit_4x2, 0, vpaddl
multiply_4x2 forge_neon_8bit_4x2_full, 1, vpadal

// forge_neon_8bit_4x1 and forge_neon_8bit_4x1_full
//
//   r0  position in the left-hand strip   q0-q3   four left-hand lines, 16 values each
//   r1  position in the right-hand strip  q4-q7   32-bit sums, one register a row
//   r2  depth left                        q8-q11  16-bit products
//   r3  32, the step of r1                q12     16 values of the right-hand column
//   ip  `sums`

// Four lines in q0-q3 times the column in q12, whose products go to q8-q11.
.macro products_4x1 op, a, b, c, d, column
  \op\().s8 q8, \a, \column
  \op\().s8 q9, \b, \column
  \op\().s8 q10, \c, \column
  \op\().s8 q11, \d, \column
.endm

.macro widen_4x1
  vpadal.s16 q4, q8
  vpadal.s16 q5, q9
  vpadal.s16 q6, q10
  vpadal.s16 q7, q11
.endm

.macro load_4x1
  vld1.8 {d0-d3}, [r0]!
  vld1.8 {d24-d25}, [r1], r3
  vld1.8 {d4-d7}, [r0]!
.endm

.macro multiply_4x1 name, full
begin \name
  ldr ip, [sp]
  vpush {d8-d15}
  // Steps over the strip's second column.
  mov r3, #32
  load_4x1
  vmov.i32 q4, #0
  vmov.i32 q5, #0
  vmov.i32 q6, #0
  vmov.i32 q7, #0
  b .L\name\()_multiply
.L\name\()_next_step:
  load_4x1
  widen_4x1
.L\name\()_multiply:
  products_4x1 vmull, d0, d2, d4, d6, d24
  // Each weight is read only once, so it is not cached. Prefetch one cache line per iteration.
  pld [r0, #512]
  subs r2, r2, #16
  .if \full
    widen_4x1
    products_4x1 vmull, d1, d3, d5, d7, d25
  .else
    products_4x1 vmlal, d1, d3, d5, d7, d25
  .endif
  bne .L\name\()_next_step
  widen_4x1
  fold d0, d1, d8, d9, d10, d11, d12, d13, d14, d15
  vst1.32 {d0-d1}, [ip]
  vpop {d8-d15}
  bx lr
end \name
.endm

multiply_4x1 forge_neon_8bit_4x1, 0
multiply_4x1 forge_neon_8bit_4x1_full, 1

// Eight rows in two registers times four columns in the halves of a third, into q8-q15.
.macro products_8x4 top, bottom, left, right
  vmla.f32 q8, \top, \left[0]
  vmla.f32 q10, \top, \left[1]
  vmla.f32 q12, \top, \right[0]
  vmla.f32 q14, \top, \right[1]
  vmla.f32 q9, \bottom, \left[0]
  vmla.f32 q11, \bottom, \left[1]
  vmla.f32 q13, \bottom, \right[0]
  vmla.f32 q15, \bottom, \right[1]
.endm

.macro load_even
  vld1.32 {d4-d7}, [r8]!
  vld1.32 {d0-d1}, [r3]!
.endm

.macro load_odd
  vld1.32 {d8-d11}, [r8]!
  vld1.32 {d2-d3}, [r3]!
.endm

// Reads a FloatJob into r2-r7, and its limits into q6 and q7.
.macro load_job
  ldmia r0!, {r2-r7}
  vld1.32 {d12[], d13[]}, [r0]!
  vld1.32 {d14[], d15[]}, [r0]
.endm

// forge_neon_float_8x4. The loop handles two steps of depth, an even and an odd one.
//
//   r0  the FloatJob                     q0      four right-hand values, even step
//   r1  right-hand strips left           q1      four right-hand values, odd step
//   r2  start of the left-hand strip     q2-q3   eight left-hand values, even step
//   r3  position in the right-hand data  q4-q5   eight left-hand values, odd step
//   r4  the rows' initial values         q6      lowest result
//   r5  position in the destination      q7      highest result
//   r6  destination stride in bytes      q8-q15  sums, two registers a column
//   r7  depth
//   r8  position in the left-hand strip
//   ip  depth left, minus 2
begin forge_neon_float_8x4
  push {r4-r8, lr}
  vpush {d8-d15}
  load_job
.L8x4_next_strip:
  mov r8, r2
  vld1.32 {d16-d19}, [r4]
  load_even
  vmov q10, q8
  vmov q11, q9
  vmov q12, q8
  vmov q13, q9
  vmov q14, q8
  vmov q15, q9
  subs ip, r7, #2
  ble .L8x4_tail
.L8x4_next_two_steps:
  load_odd
  products_8x4 q2, q3, d0, d1
  load_even
  subs ip, ip, #2
  products_8x4 q4, q5, d2, d3
  bgt .L8x4_next_two_steps
.L8x4_tail:
  // One step of depth is loaded, and one more is left if the depth is even.
  blt .L8x4_last_step
  load_odd
  products_8x4 q4, q5, d2, d3
.L8x4_last_step:
  products_8x4 q2, q3, d0, d1
  .irp sum, q8, q10, q12, q14, q9, q11, q13, q15
    vmin.f32 \sum, \sum, q7
  .endr
  .irp sum, q8, q9, q10, q11, q12, q13, q14, q15
    vmax.f32 \sum, \sum, q6
  .endr
  subs r1, r1, #1
  vst1.32 {d16-d19}, [r5], r6
  vst1.32 {d20-d23}, [r5], r6
  vst1.32 {d24-d27}, [r5], r6
  vst1.32 {d28-d31}, [r5], r6
  bne .L8x4_next_strip
  vpop {d8-d15}
  pop {r4-r8, pc}
end forge_neon_float_8x4

// forge_neon_float_8x1. The loop handles four steps of depth. Each has its own accumulators, so
// that no addition waits for the previous one.
//
//   r0  the FloatJob                      q0-q1   two steps of the right-hand strip, whose first
//   r2  position in the left-hand strip           column is in d0[0] and d2[0]
//   r3  position in the right-hand strip  q2-q5   two steps of the eight left-hand lines
//   r4  the rows' initial values          q6      lowest result
//   r5  the destination                   q7      highest result
//   r7  depth left; minus 4 in the loop   q8-q15  sums, two registers a step
//   r8  16, the step of r3 in the tail
begin forge_neon_float_8x1
  push {r4-r8, lr}
  vpush {d8-d15}
  load_job
  mov r8, #16
  vld1.32 {d16-d19}, [r4]
  .irp sum, q10, q11, q12, q13, q14, q15
    vmov.i32 \sum, #0
  .endr
  subs r7, r7, #4
  blt .L8x1_tail
.L8x1_next_four_steps:
  vld1.32 {d4-d7}, [r2]!
  vld1.32 {d0-d3}, [r3]!
  vld1.32 {d8-d11}, [r2]!
  pld [r2, #512]
  vmla.f32 q8, q2, d0[0]
  vmla.f32 q9, q3, d0[0]
  vld1.32 {d4-d7}, [r2]!
  vmla.f32 q10, q4, d2[0]
  vmla.f32 q11, q5, d2[0]
  vld1.32 {d0-d3}, [r3]!
  vld1.32 {d8-d11}, [r2]!
  pld [r2, #512]
  subs r7, r7, #4
  vmla.f32 q12, q2, d0[0]
  vmla.f32 q13, q3, d0[0]
  vmla.f32 q14, q4, d2[0]
  vmla.f32 q15, q5, d2[0]
  bge .L8x1_next_four_steps
.L8x1_tail:
  adds r7, r7, #4
  beq .L8x1_store
.L8x1_next_step:
  vld1.32 {d4-d7}, [r2]!
  vld1.32 {d0}, [r3], r8
  subs r7, r7, #1
  vmla.f32 q8, q2, d0[0]
  vmla.f32 q9, q3, d0[0]
  bne .L8x1_next_step
.L8x1_store:
  vadd.f32 q8, q8, q10
  vadd.f32 q9, q9, q11
  vadd.f32 q12, q12, q14
  vadd.f32 q13, q13, q15
  vadd.f32 q8, q8, q12
  vadd.f32 q9, q9, q13
  vmin.f32 q8, q8, q7
  vmin.f32 q9, q9, q7
  vmax.f32 q8, q8, q6
  vmax.f32 q9, q9, q6
  vst1.32 {d16-d19}, [r5]
  vpop {d8-d15}
  pop {r4-r8, pc}
end forge_neon_float_8x1

#endif

.section .note.GNU-stack, "", %progbits
