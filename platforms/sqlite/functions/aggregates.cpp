// SQLite's own sum has only 64 bits and loses NaN, and it allows DISTINCT only with one argument. So each aggregate
// here takes one, and a scalar function around it brings in the scale or the separator.
#include <bit>
#include <cmath>
#include <memory>

#include "functions.h"

namespace dalang::sqlite {
namespace {

struct ExactSum {
  Int128 total;
  int64_t count;
};

template <int kSign>
void change_exact_sum(const Invocation& call) {
  auto& sum = call.group<ExactSum>();
  sum.count += kSign;
  const bool overflowed = kSign > 0 ? __builtin_add_overflow(sum.total, call.number(0), &sum.total)
                                    : __builtin_sub_overflow(sum.total, call.number(0), &sum.total);
  if (overflowed) throw DataError("overflow in a sum of more than 38 digits. Cast its argument to DOUBLE.");
}

void give_exact_sum(const Invocation& call) {
  const auto& sum = call.group<ExactSum>();
  if (sum.count > 0) call.give_number(sum.total, TypeId::Int128);
}

/// (sum, count, the type of what was summed), rounded as DuckDB's avg is.
void average(const Invocation& call) {
  constexpr int kMaxShortDigits = 4;
  const Type type = call.type(2);
  const auto unit = static_cast<double>(power_of_ten(type.scale()));
  if (type.id() == TypeId::Int16 || (type.id() == TypeId::Decimal && type.width() <= kMaxShortDigits)) {
    return call.give_real(static_cast<double>(call.number(0)) / (static_cast<double>(call.integer(1)) * unit));
  }
  const long double divisor = static_cast<long double>(call.integer(1)) * unit;
  call.give_real(static_cast<double>(static_cast<long double>(call.number(0)) / divisor));
}

/// Doubles summed as integers, in a bin for each range of exponents. A value that leaves a window then leaves no
/// trace, however large it was.
struct RealSum {
  static constexpr int kBinBits = 32;
  static constexpr int kFractionBits = 52;
  static constexpr int kExponents = 2048;
  static constexpr int kBias = 1023 + kFractionBits;

  std::array<Int128, kExponents / kBinBits> bins;
  int64_t count;
  /// NaN counts as both, since it is what they add up to.
  int64_t positive_infinities;
  int64_t negative_infinities;
};

template <int kSign>
void change_real_sum(const Invocation& call) {
  auto& sum = call.group<RealSum>();
  const double real = call.real(0);
  sum.count += kSign;
  if (!std::isfinite(real)) {
    if (std::isnan(real) || real > 0) sum.positive_infinities += kSign;
    if (std::isnan(real) || real < 0) sum.negative_infinities += kSign;
    return;
  }
  constexpr uint64_t kLeadingBit = uint64_t{1} << RealSum::kFractionBits;
  const auto bits = std::bit_cast<uint64_t>(std::abs(real));
  const bool subnormal = bits < kLeadingBit;
  const uint64_t exponent = subnormal ? 1 : bits >> RealSum::kFractionBits;
  const Int128 digits = subnormal ? bits : bits % kLeadingBit + kLeadingBit;
  sum.bins[exponent / RealSum::kBinBits] += (digits << exponent % RealSum::kBinBits) * (real < 0 ? -kSign : kSign);
}

void give_real_sum(const Invocation& call) {
  const auto& sum = call.group<RealSum>();
  if (sum.count == 0) return;
  long double total = 0;
  for (int bin = static_cast<int>(sum.bins.size()) - 1; bin >= 0; --bin) {
    if (sum.bins[bin] == 0) continue;
    total += std::ldexp(static_cast<long double>(sum.bins[bin]), bin * RealSum::kBinBits - RealSum::kBias);
  }
  if (sum.positive_infinities > 0) total += HUGE_VALL;
  if (sum.negative_infinities > 0) total -= HUGE_VALL;
  call.give_real(static_cast<double>(total));
}

/// finish_list() frees the items.
struct TextList {
  std::string* items;
};

void add_to_list(const Invocation& call) {
  auto& list = call.group<TextList>();
  if (list.items == nullptr) list.items = new std::string();
  list.items->append(call.text(0)).push_back(kEndOfItem);
}

/// Rows leave a window in the order in which they came.
void remove_from_list(const Invocation& call) { call.group<TextList>().items->erase(0, call.text(0).size() + 1); }

void give_list(const Invocation& call) {
  const std::string* items = call.group<TextList>().items;
  if (items != nullptr && !items->empty()) call.give_blob(*items);
}

void finish_list(const Invocation& call) {
  const std::unique_ptr<std::string> owner(call.group<TextList>().items);
  give_list(call);
}

/// (list, separator)
void join_list(const Invocation& call) {
  const std::string_view items = blob_of(call.value(0));
  const std::string_view separator = call.text(1);
  std::string joined;
  for (const char byte : items.substr(0, items.size() - 1)) {
    if (byte == kEndOfItem) {
      joined += separator;
    } else {
      joined += byte;
    }
  }
  call.give_text(joined);
}

}  // namespace

void register_aggregates(const Registrar& registrar) {
  registrar.sliding<change_exact_sum<1>, change_exact_sum<-1>, give_exact_sum>("dl_sum");
  registrar.sliding<change_real_sum<1>, change_real_sum<-1>, give_real_sum>("dl_sum_real");
  registrar.sliding<add_to_list, remove_from_list, give_list, finish_list>("dl_list");
  registrar.scalar<average>("dl_average", 3);
  registrar.scalar<join_list>("dl_join", 2);
}

}  // namespace dalang::sqlite
