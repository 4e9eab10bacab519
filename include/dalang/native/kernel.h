// How the `native` platform runs a custom operator. A kernel is the typed part: loops over an array of objects, with
// the user's function inlined. The platform chains kernels, and owns threads, order, partitions and spilling.
#pragma once

#include "dalang/plan/custom.h"
#include "dalang/platform/elements.h"

namespace DALANG_API dalang {
namespace native {

/// How many objects a kernel should pass on at once, so that they stay in the first-level cache.
constexpr size_t block_size(size_t element_bytes) {
  constexpr size_t kBlockBytes = 8192;
  constexpr size_t kFewest = 16;
  return element_bytes * kFewest >= kBlockBytes ? kFewest : kBlockBytes / element_bytes;
}

/// The next kernel in a chain.
class Receiver {
 public:
  virtual ~Receiver() = default;
  /// Takes any number of objects. Let what it throws pass: it also ends a chain that is no longer needed.
  virtual void push(const Elements& elements) = 0;
};

/// For each broadcast input, a std::vector of all its objects.
using Broadcasts = std::span<const void* const>;

/// Objects in, objects out. Each thread has its own, which lasts through a loop's iterations.
class Transformer {
 public:
  virtual ~Transformer() = default;
  /// Outputs may borrow from the inputs, so pass them on before returning.
  virtual void push(const Elements& elements, Broadcasts broadcasts, Receiver& out) = 0;
  /// Ends a part: a run of the input, of some thousands of objects, that one thread was given in order.
  virtual void end_part(Broadcasts /*broadcasts*/, Receiver& /*out*/) {}
};

/// Takes objects until it is drained, and can then be used again. One thread uses it at a time.
class Accumulator {
 public:
  virtual ~Accumulator() = default;
  virtual void add(size_t input, const Elements& elements, Broadcasts broadcasts) = 0;
  /// An estimate of the memory that it holds. It is asked often, so it must take constant time.
  virtual size_t bytes() const = 0;
  virtual void drain(Broadcasts broadcasts, Receiver& out) = 0;
};

/// The right side of a join, or one partition of it.
class Matcher {
 public:
  virtual ~Matcher() = default;
  /// Makes one thread's prober, which takes left objects and gives the join's. Many threads may call it.
  virtual std::unique_ptr<Transformer> prober() = 0;
  /// After all probers have ended: gives what the join makes of the right objects that none matched.
  virtual void finish(Receiver& /*out*/) {}
};

/// Writes the hash of each object's key. Equal keys have equal hashes in any input, and all 64 bits are mixed.
using Hasher = void (*)(const Elements&, uint64_t* hashes);

/// No input: the objects, which `owner` keeps alive and unchanged.
struct Collection {
  Elements elements;
  std::shared_ptr<const void> owner;
};

/// No input: a std::string for each line of a file, or of the files of a folder or glob.
struct TextFiles {
  /// What becomes of bytes that are not UTF-8.
  enum class BadBytes : uint8_t { Kept, Refused, Replaced };
  std::string path;
  BadBytes bad_bytes = BadBytes::Kept;
};

/// No input: batches with the operator's fields. Its Kernel::output may be null.
struct BatchSource {
  std::function<std::unique_ptr<BatchReader>(std::stop_token)> open;
};

/// One input, in order.
struct Transform {
  std::function<std::unique_ptr<Transformer>()> make;
};

/// Sees all objects with one key, from each of its inputs, in one accumulator.
struct Accumulate {
  /// Optional, with one input: pre-aggregates on each thread, and may be drained at any time. What it gives, of
  /// `partial_type`, is then the input of `hashers` and `make`. An input that borrows needs it.
  std::function<std::unique_ptr<Accumulator>()> make_partial;
  const ElementType* partial_type = nullptr;
  /// One for each input. With none, a single accumulator gets all, and is drained even if that is nothing.
  std::vector<Hasher> hashers;
  std::function<std::unique_ptr<Accumulator>()> make;
};

/// Joins two inputs, left and right.
struct Match {
  /// Both null for a cross product, whose right side may be cut anywhere.
  Hasher hash_left = nullptr;
  Hasher hash_right = nullptr;
  /// The right objects are const, and outlive the matcher.
  std::function<std::unique_ptr<Matcher>(const Elements& right)> make;
};

/// One input, sorted stably.
struct Arrange {
  /// Sorts movable objects in place, stably.
  std::function<void(const Elements&)> sort;
  std::function<bool(const void* a, const void* b)> less;
};

/// One input: gives a pair of each object's position, from 0, and the object.
struct Number {
  std::function<void(const Elements&, int64_t first_position, Receiver& out)> pair_up;
};

/// Some objects of one input, in its order. Its broadcasts are the enclosing loops' iteration numbers, each a vector
/// of one int64_t, and are mixed into the seed.
struct Draw {
  enum class Method : uint8_t { Bernoulli, Reservoir, Fixed };
  Method method = Method::Bernoulli;
  double fraction = 0;           ///< For Bernoulli.
  int64_t size = 0;              ///< For the others.
  std::optional<uint64_t> seed;  ///< Random if not given.
};

/// The first objects of one input.
struct Take {
  int64_t count = 0;
};

/// The objects of each input, one input after the other.
struct Concatenate {};

/// One int64_t: the number of objects in one input.
struct Count {};

struct Kernel : Implementation {
  std::variant<Collection, TextFiles, BatchSource, Transform, Accumulate, Match, Arrange, Number, Draw, Take,
               Concatenate, Count>
      body;
  /// The type of each of the operator's inputs, of which the last `broadcasts` are given whole to every call.
  /// Only Transform, Accumulate, Take, Concatenate and Count take a type that borrows, and never as a broadcast.
  std::vector<const ElementType*> inputs;
  size_t broadcasts = 0;
  const ElementType* output = nullptr;
  /// Nanoseconds on one core for each input object, without the user's function.
  double cost_ns = 1;
  bool calls_function = false;  ///< If so, what it throws becomes a FunctionError.
};

}  // namespace native
}  // namespace DALANG_API dalang
