#include "dalang/dataflow/compare.h"

namespace dalang::detail {

uint64_t absorb_long_text(uint64_t state, const char* bytes, size_t size) noexcept {
  if (size == 0) return fold_multiply(state, kHashFinisher);
  constexpr size_t kStep = 2 * sizeof(uint64_t);
  const auto absorb_step = [&](const char* at) {
    const uint64_t first = load_word<uint64_t>(at);
    // Adding the old state keeps what came before when a factor happens to be zero.
    state += fold_multiply(first ^ kHashTextMask, load_word<uint64_t>(at + sizeof first) ^ state);
  };
  for (size_t done = 0; done + kStep < size; done += kStep) absorb_step(bytes + done);
  absorb_step(bytes + size - kStep);
  return state;
}

}  // namespace dalang::detail
