#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

// Loops in assembly for x86-64 and arm64, so that neither the optimiser nor a sanitizer changes
// what they execute. Each needs at least one round. A round ends with one taken branch.
namespace cgmeter::loops {

inline constexpr int kInstructionsPerRound = 16;
/// In the loops that repeat one operation, every instruction but the decrement and the branch.
inline constexpr int kOperationsPerRound = kInstructionsPerRound - 2;
/// A factor that is too large for the CPU's multiplier to finish early. It also suits a linear
/// congruential generator.
inline constexpr uint64_t kLargeOdd = 6364136223846793005U;

/// Integer additions, seven of which can run at once.
void add(uint64_t rounds);
/// Integer multiplications, each of which depends on the result of the previous one.
void multiply(uint64_t rounds);
/// Each round has a second branch, which is taken at random and then skips one instruction.
void branch_at_random(uint64_t rounds);

/// Pointer chasing: each round loads a uint32_t, which is the offset from `base` of the next load.
void chase(const std::byte* base, uint64_t first_offset, uint64_t rounds);

// These loops run one round for each offset from `base`, from the last offset to the first.
void load(std::byte* base, std::span<const uint32_t> offsets);
void store(std::byte* base, std::span<const uint32_t> offsets);
/// The memory at each offset must hold return_instruction().
void call(std::byte* base, std::span<const uint32_t> offsets);
std::span<const uint8_t> return_instruction();

/// Removes the lines at these offsets from every cache.
void evict(std::byte* base, std::span<const uint32_t> offsets);

/// A precision and a vector's number of lanes. All but `fused` are additions.
enum class Arithmetic {
  single_x1,
  single_x4,
  single_x8,
  single_x16,
  double_x1,
  double_x2,
  double_x4,
  double_x8,
  fused,     ///< multiply-adds on two doubles
  scalable,  ///< Arm's SVE, on doubles
};

struct FloatLoop {
  void (*run)(uint64_t rounds);
  int flops_per_instruction;
};

/// Nothing if this CPU lacks the instruction.
std::optional<FloatLoop> float_loop(Arithmetic arithmetic);

}  // namespace cgmeter::loops
