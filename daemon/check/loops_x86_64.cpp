#include "daemon/check/loops.h"

#ifdef __x86_64__

#include <array>

#define CGMETER_REPEAT(count, instructions) ".rept " #count "\n" instructions "\n.endr\n"
#define CGMETER_ROUNDS(body) ".p2align 6\n1:\n" body "\nsub $1, %[rounds]\njnz 1b\n"

// The operands are zero, which needs no microcode assist.
#define CGMETER_FLOAT_LOOP(before, instruction, after)                                   \
  [](uint64_t rounds) {                                                                  \
    asm volatile(before "\nxorps %%xmm0, %%xmm0\nxorps %%xmm1, %%xmm1\n" CGMETER_ROUNDS( \
                     CGMETER_REPEAT(14, instruction)) after "\n"                         \
                 : [rounds] "+r"(rounds)                                                 \
                 :                                                                       \
                 : "cc", "xmm0", "xmm1");                                                \
  }
#define CGMETER_SSE_LOOP(instruction) CGMETER_FLOAT_LOOP("", instruction " %%xmm1, %%xmm0", "")
#define CGMETER_AVX_LOOP(instruction, size)                                              \
  CGMETER_FLOAT_LOOP("vzeroupper", instruction " %%" size "1, %%" size "1, %%" size "0", \
                     "vzeroupper")

// `access` may use the offset in rax.
#define CGMETER_FOR_EACH_OFFSET(before, access, after)                                         \
  uint64_t rounds = offsets.size();                                                            \
  asm volatile(before CGMETER_ROUNDS("mov -4(%[offsets], %[rounds], 4), %%eax\n" access) after \
               "\n"                                                                            \
               : [rounds] "+&r"(rounds)                                                        \
               : [base] "r"(base), [offsets] "r"(offsets.data())                               \
               : "cc", "memory", "rax")

namespace cgmeter::loops {

void add(uint64_t rounds) {
  // Adds a register, because recent Intel cores fold additions of constants without executing them.
  asm volatile(CGMETER_ROUNDS(CGMETER_REPEAT(2,
                                             ".irp sum, rax, rcx, rdx, r8, r9, r10, r11\n"
                                             "add %[rounds], %%\\sum\n"
                                             ".endr"))
               : [rounds] "+r"(rounds)
               :
               : "cc", "rax", "rcx", "rdx", "r8", "r9", "r10", "r11");
}

void multiply(uint64_t rounds) {
  uint64_t product = kLargeOdd;
  asm volatile(CGMETER_ROUNDS(CGMETER_REPEAT(14, "imul %[product], %[product]"))
               : [rounds] "+r"(rounds), [product] "+r"(product)
               :
               : "cc");
}

void branch_at_random(uint64_t rounds) {
  uint64_t state = 1;  // of a linear congruential generator, whose top bit decides
  asm volatile(CGMETER_ROUNDS("imul %[factor], %[state]\n"
                              "add $1, %[state]\n"
                              "js 2f\n"
                              "nop\n"
                              "2:\n" CGMETER_REPEAT(10, "nop"))
               : [rounds] "+&r"(rounds), [state] "+&r"(state)
               : [factor] "r"(kLargeOdd)
               : "cc");
}

void chase(const std::byte* base, uint64_t first_offset, uint64_t rounds) {
  asm volatile(CGMETER_ROUNDS("mov (%[base], %[offset]), %k[offset]\n" CGMETER_REPEAT(13, "nop"))
               : [rounds] "+&r"(rounds), [offset] "+&r"(first_offset)
               : [base] "r"(base)
               : "cc", "memory");
}

void load(std::byte* base, std::span<const uint32_t> offsets) {
  CGMETER_FOR_EACH_OFFSET("", "mov (%[base], %%rax), %%eax\n" CGMETER_REPEAT(12, "nop"), "");
}

void store(std::byte* base, std::span<const uint32_t> offsets) {
  CGMETER_FOR_EACH_OFFSET("", "mov %%eax, (%[base], %%rax)\n" CGMETER_REPEAT(12, "nop"), "");
}

void call(std::byte* base, std::span<const uint32_t> offsets) {
  // The compiler may keep data in the red zone, the 128 bytes below the stack pointer.
  CGMETER_FOR_EACH_OFFSET("sub $128, %%rsp\n",
                          "add %[base], %%rax\ncall *%%rax\n" CGMETER_REPEAT(10, "nop"),
                          "add $128, %%rsp");
}

std::span<const uint8_t> return_instruction() {
  static constexpr std::array<uint8_t, 1> kReturn{0xc3};
  return kReturn;
}

void evict(std::byte* base, std::span<const uint32_t> offsets) {
  CGMETER_FOR_EACH_OFFSET("mfence\n", "clflush (%[base], %%rax)", "mfence");
}

std::optional<FloatLoop> float_loop(Arithmetic arithmetic) {
  const auto only_if = [](bool supported, FloatLoop loop) {
    return supported ? std::optional(loop) : std::nullopt;
  };
  const bool avx = __builtin_cpu_supports("avx");
  const bool avx512 = __builtin_cpu_supports("avx512f");
  switch (arithmetic) {
    case Arithmetic::single_x1:
      return FloatLoop{CGMETER_SSE_LOOP("addss"), 1};
    case Arithmetic::single_x4:
      return FloatLoop{CGMETER_SSE_LOOP("addps"), 4};
    case Arithmetic::single_x8:
      return only_if(avx, {CGMETER_AVX_LOOP("vaddps", "ymm"), 8});
    case Arithmetic::single_x16:
      return only_if(avx512, {CGMETER_AVX_LOOP("vaddps", "zmm"), 16});
    case Arithmetic::double_x1:
      return FloatLoop{CGMETER_SSE_LOOP("addsd"), 1};
    case Arithmetic::double_x2:
      return FloatLoop{CGMETER_SSE_LOOP("addpd"), 2};
    case Arithmetic::double_x4:
      return only_if(avx, {CGMETER_AVX_LOOP("vaddpd", "ymm"), 4});
    case Arithmetic::double_x8:
      return only_if(avx512, {CGMETER_AVX_LOOP("vaddpd", "zmm"), 8});
    case Arithmetic::fused:
      return only_if(__builtin_cpu_supports("fma"), {CGMETER_AVX_LOOP("vfmadd231pd", "xmm"), 4});
    case Arithmetic::scalable:
      break;
  }
  return std::nullopt;
}

}  // namespace cgmeter::loops

#endif
