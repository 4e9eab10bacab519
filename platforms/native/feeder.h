#pragma once

#include "blame.h"
#include "consumer.h"

namespace dalang::native {

class Producer;

/// Starts a pipeline from batches: gathers a wave of them, cuts it into parts, and decodes those that are Arrow.
class Feeder {
 public:
  /// Takes a block, and the position of its first object among all.
  using Pass = std::function<void(const Elements& block, int64_t position, Receiver& out)>;

  /// `reader` is the operator that the objects are for. Without `pass`, blocks go to the consumer as they are.
  Feeder(const Runtime& runtime, const ElementType& type, Label reader, Pass pass = {});

  /// `row_ns`, if known, is the work that each object will cause. Parts are shorter when it is much.
  void feed(Producer& source, Consumer& consumer, double row_ns = 0);

 private:
  struct Piece {
    size_t batch;
    Elements objects;  ///< Without data if the batch is Arrow.
    size_t first;
    int64_t position;
  };

  void add(Batch batch);
  bool wave_is_full() const;
  void flush();
  void push(const Piece& piece, const Part& part, Receiver& out);

  const Runtime& runtime_;
  const ElementType& type_;
  Label reader_;
  Pass pass_;
  PerWorker<std::unique_ptr<ElementBuffer>> decoded_;

  Producer* source_ = nullptr;
  Consumer* consumer_ = nullptr;
  size_t most_rows_ = 0;
  size_t wave_batches_ = 0;
  int64_t position_ = 0;
  std::vector<Batch> batches_;
  std::vector<Piece> pieces_;
  size_t bytes_ = 0;
};

}  // namespace dalang::native
