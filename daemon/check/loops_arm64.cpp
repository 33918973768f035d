#include "daemon/check/loops.h"

#ifdef __aarch64__

#include <sys/prctl.h>

#include <array>

#define CGMETER_REPEAT(count, instructions) ".rept " #count "\n" instructions "\n.endr\n"
#define CGMETER_ROUNDS(body) ".p2align 6\n1:\n" body "\nsubs %[rounds], %[rounds], #1\nb.ne 1b\n"

#define CGMETER_FLOAT_LOOP(instruction)                                                    \
  [](uint64_t rounds) {                                                                    \
    asm volatile(                                                                          \
        "movi v0.2d, #0\nmovi v1.2d, #0\n" CGMETER_ROUNDS(CGMETER_REPEAT(14, instruction)) \
        : [rounds] "+r"(rounds)                                                            \
        :                                                                                  \
        : "cc", "v0", "v1");                                                               \
  }

// `access` may use the offset in x9.
#define CGMETER_FOR_EACH_OFFSET(before, access, after)                     \
  uint64_t rounds = offsets.size();                                        \
  asm volatile("sub x10, %[offsets], #4\n" before CGMETER_ROUNDS(          \
                   "ldr w9, [x10, %[rounds], lsl #2]\n" access) after "\n" \
               : [rounds] "+&r"(rounds)                                    \
               : [base] "r"(base), [offsets] "r"(offsets.data())           \
               : "cc", "memory", "x9", "x10", "x30")

namespace cgmeter::loops {

void add(uint64_t rounds) {
  asm volatile(CGMETER_ROUNDS(CGMETER_REPEAT(2,
                                             ".irp sum, x9, x10, x11, x12, x13, x14, x15\n"
                                             "add \\sum, \\sum, %[rounds]\n"
                                             ".endr"))
               : [rounds] "+r"(rounds)
               :
               : "cc", "x9", "x10", "x11", "x12", "x13", "x14", "x15");
}

void multiply(uint64_t rounds) {
  uint64_t product = kLargeOdd;
  asm volatile(CGMETER_ROUNDS(CGMETER_REPEAT(14, "mul %[product], %[product], %[factor]"))
               : [rounds] "+&r"(rounds), [product] "+&r"(product)
               : [factor] "r"(kLargeOdd)
               : "cc");
}

void branch_at_random(uint64_t rounds) {
  uint64_t state = 1;  // of a linear congruential generator, whose top bit decides
  asm volatile(CGMETER_ROUNDS("mul %[state], %[state], %[factor]\n"
                              "add %[state], %[state], #1\n"
                              "tbnz %[state], #63, 2f\n"
                              "nop\n"
                              "2:\n" CGMETER_REPEAT(10, "nop"))
               : [rounds] "+&r"(rounds), [state] "+&r"(state)
               : [factor] "r"(kLargeOdd)
               : "cc");
}

void chase(const std::byte* base, uint64_t first_offset, uint64_t rounds) {
  asm volatile(CGMETER_ROUNDS("ldr %w[offset], [%[base], %[offset]]\n" CGMETER_REPEAT(13, "nop"))
               : [rounds] "+&r"(rounds), [offset] "+&r"(first_offset)
               : [base] "r"(base)
               : "cc", "memory");
}

void load(std::byte* base, std::span<const uint32_t> offsets) {
  CGMETER_FOR_EACH_OFFSET("", "ldr w9, [%[base], x9]\n" CGMETER_REPEAT(12, "nop"), "");
}

void store(std::byte* base, std::span<const uint32_t> offsets) {
  CGMETER_FOR_EACH_OFFSET("", "str w9, [%[base], x9]\n" CGMETER_REPEAT(12, "nop"), "");
}

void call(std::byte* base, std::span<const uint32_t> offsets) {
  CGMETER_FOR_EACH_OFFSET("", "add x9, %[base], x9\nblr x9\n" CGMETER_REPEAT(10, "nop"), "");
}

std::span<const uint8_t> return_instruction() {
  static constexpr std::array<uint8_t, 4> kReturn{0xc0, 0x03, 0x5f, 0xd6};
  return kReturn;
}

void evict(std::byte* base, std::span<const uint32_t> offsets) {
  CGMETER_FOR_EACH_OFFSET("dsb sy\n", "add x9, %[base], x9\ndc civac, x9", "dsb sy");
}

std::optional<FloatLoop> float_loop(Arithmetic arithmetic) {
  switch (arithmetic) {
    case Arithmetic::single_x1:
      return FloatLoop{CGMETER_FLOAT_LOOP("fadd s0, s0, s1"), 1};
    case Arithmetic::single_x4:
      return FloatLoop{CGMETER_FLOAT_LOOP("fadd v0.4s, v0.4s, v1.4s"), 4};
    case Arithmetic::double_x1:
      return FloatLoop{CGMETER_FLOAT_LOOP("fadd d0, d0, d1"), 1};
    case Arithmetic::double_x2:
      return FloatLoop{CGMETER_FLOAT_LOOP("fadd v0.2d, v0.2d, v1.2d"), 2};
    case Arithmetic::fused:
      return FloatLoop{CGMETER_FLOAT_LOOP("fmla v0.2d, v1.2d, v1.2d"), 4};
    case Arithmetic::scalable: {
      const int length = ::prctl(PR_SVE_GET_VL);  // bytes, and flags; fails without SVE
      if (length < 0) break;
      // fadd z0.d, z0.d, z1.d, which the assembler refuses unless the whole build may use SVE.
      return FloatLoop{CGMETER_FLOAT_LOOP(".inst 0x65c10000"), (length & PR_SVE_VL_LEN_MASK) / 8};
    }
    case Arithmetic::single_x8:
    case Arithmetic::single_x16:
    case Arithmetic::double_x4:
    case Arithmetic::double_x8:
      break;
  }
  return std::nullopt;
}

}  // namespace cgmeter::loops

#endif
