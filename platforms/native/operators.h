// The producer for each body of a kernel, and those that connect them.
#pragma once

#include "dalang/plan/column_source.h"
#include "producer.h"

namespace dalang::native {

/// What a producer is made from. The meter and the kernel outlive it.
struct Setup {
  const Runtime& runtime;
  Label label;
  Meter& meter;  ///< Operators that may call a function use it.
  const Kernel& kernel;
  const CustomOperator& op;
  std::optional<double> function_ns;  ///< As the user hinted.
  std::vector<ProducerPtr> inputs;    ///< Of the kernel's input types.
  std::vector<ProducerPtr> broadcasts;
};

ProducerPtr make_producer(const Collection& body, const Setup& setup);
ProducerPtr make_producer(const TextFiles& body, const Setup& setup);
ProducerPtr make_producer(const BatchSource& body, const Setup& setup);
/// Gives those of the source's fields that `columns` stand for.
ProducerPtr make_column_reader(const Runtime& runtime, const ColumnSource& source, std::vector<size_t> fields,
                               const std::vector<Column>& columns);
ProducerPtr make_producer(const Transform& body, const Setup& setup);
ProducerPtr make_producer(const Accumulate& body, const Setup& setup);
ProducerPtr make_producer(const Match& body, const Setup& setup);
ProducerPtr make_producer(const Arrange& body, const Setup& setup);
ProducerPtr make_producer(const Number& body, const Setup& setup);
ProducerPtr make_producer(const Draw& body, const Setup& setup);
ProducerPtr make_producer(const Take& body, const Setup& setup);
ProducerPtr make_producer(const Concatenate& body, const Setup& setup);
/// Its input may have any type, or none.
ProducerPtr make_producer(const Count& body, const Setup& setup);

/// The batches of a channel. It has no type.
ProducerPtr make_input(const Runtime& runtime, size_t slot, const FragmentInput& input);
/// These fields of `source` as objects of `type`, for the operator `reader`.
ProducerPtr make_selection(const Runtime& runtime, const Label& reader, const ProducerPtr& source,
                           std::vector<size_t> positions, const ElementType& type);
/// Reads what `source` holds, so that it runs only once for each version.
ProducerPtr make_replay(const Runtime& runtime, const Label& reader, ProducerPtr source);

}  // namespace dalang::native
