#include "worker/served_function.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "dataflow/worker_copies.h"
#include "dataflow/worker_steps.h"
#include "worker/kernel_caller.h"
#include "worker/served_steps.h"

namespace dalang::worker {
namespace {

class KernelFunction final : public KernelCaller {
 public:
  KernelFunction(native::Kernel made, const std::vector<Field>& input, bool uses_names)
      : KernelCaller(std::move(made), uses_names), adapter_(adapter(0, input)), buffer_(takes()->make_buffer()) {
    if (const auto* transform = std::get_if<native::Transform>(&kernel().body)) {
      transformer_ = transform->make();
    } else if (const auto* totals = std::get_if<native::Accumulate>(&kernel().body); totals && totals->make_partial) {
      accumulator_ = totals->make_partial();
    } else {
      throw UsageError("this kind of operator cannot run in a worker");
    }
  }

  const ElementType* takes() const override { return kernel().inputs[0]; }

  void call(const Batch& rows, ServedOutlet& out) override {
    decode_in_blocks(adapter_.adapt(rows), *buffer_, [&](const Elements& objects) { push(objects, out); });
  }

  void push(const Elements& objects, ServedOutlet& out) override {
    if (transformer_) return out.run([&] { transformer_->push(objects, broadcasts(), out); });
    out.run([&] { accumulator_->add(0, objects, broadcasts()); });
    if (accumulator_->bytes() > kMostHeldBytes) flush(out);
  }

  void end_call(ServedOutlet& out) override {
    if (transformer_) out.run([&] { transformer_->end_part(broadcasts(), out); });
  }

  void flush(ServedOutlet& out) override {
    if (accumulator_) out.run([&] { accumulator_->drain(broadcasts(), out); });
  }

 private:
  RowAdapter adapter_;
  std::unique_ptr<ElementBuffer> buffer_;
  std::unique_ptr<native::Transformer> transformer_;
  std::unique_ptr<native::Accumulator> accumulator_;
};

/// Keeps whole rows, with the columns that its test does not read.
class SelectingFunction final : public ServedFunction {
 public:
  SelectingFunction(native::Kernel test, const std::vector<Field>& input)
      : test_(std::move(test), input, true), fields_(input) {}

  const std::vector<Field>& fields() const override { return fields_; }
  void check_broadcast(size_t position, const std::vector<Field>& fields) const override {
    test_.check_broadcast(position, fields);
  }
  void broadcast(size_t position, IpcRows rows) override { test_.broadcast(position, std::move(rows)); }

  void call(const Batch& rows, ServedOutlet& out) override {
    Verdicts verdicts(out);
    test_.call(rows, verdicts);
    out.give(std::ssize(verdicts.kept) == rows.rows() ? rows : take_rows(rows, fields_, verdicts.kept));
  }

 private:
  struct Verdicts final : ServedOutlet {
    explicit Verdicts(ServedOutlet& out) : out(out) {}

    void push(const Elements& elements) override {
      for (const bool keeps : elements.as<const bool>()) {
        if (keeps) kept.push_back(row);
        ++row;
      }
    }
    void give(Batch /*rows*/) override { throw InternalError("a kernel gave a batch"); }
    void run(const std::function<void()>& code) override { out.run(code); }

    ServedOutlet& out;
    int64_t row = 0;
    std::vector<int64_t> kept;
  };

  KernelFunction test_;
  std::vector<Field> fields_;
};

class BatchFunction final : public ServedFunction {
 public:
  BatchFunction(const NamedFunction& named, const Call& call, const std::vector<Field>& input)
      : named_(named), context_{call.arguments, input, {}}, fields_(named.fields(context_)) {
    context_.broadcasts.resize(call.broadcasts);
  }

  const std::vector<Field>& fields() const override { return fields_; }
  void broadcast(size_t position, IpcRows rows) override {
    context_.broadcasts[position] = {std::move(rows.fields), std::move(rows.batches)};
  }

  void call(const Batch& rows, ServedOutlet& out) override {
    std::optional<Batch> result;
    out.run([&] { result = named_.transform(rows, context_); });
    ArrowArray whole = result->view(0, result->rows());
    const int64_t columns = whole.n_children;
    whole.release(&whole);
    if (columns != std::ssize(fields_)) {
      throw DataError(fmt::format("it gave {} columns, and declared {}", columns, fields_.size()));
    }
    out.give(std::move(*result));
  }

 private:
  const NamedFunction& named_;
  BatchContext context_;
  std::vector<Field> fields_;
};

const NamedFunction& find_named(const std::vector<NamedFunction>& named, const std::string& name) {
  std::vector<std::string> names;
  for (const NamedFunction& function : named) {
    if (function.name == name) return function;
    names.push_back(function.name);
  }
  throw UsageError(fmt::format("there is no function {}; the worker has {}.{}", quote_name(printable(name)),
                               names.empty() ? "none" : join(names, ", "), did_you_mean(name, names)));
}

native::Kernel checked(native::Kernel kernel, const Call& call) {
  if (kernel.broadcasts == call.broadcasts) return kernel;
  throw QueryError(fmt::format("it takes {} broadcast{}, and was given {}", kernel.broadcasts,
                               kernel.broadcasts == 1 ? "" : "s", call.broadcasts));
}

std::unique_ptr<ServedFunction> find_step(const Call& call, const std::string& payload, const ChainPlace& place) {
  const std::string& step = call.arguments.text(detail::worker_step::kArgument);
  auto found = payload.empty() ? row_step(step, call, place)
                               : kernel_step(step, call, detail::kernel_from_payload(payload), place);
  if (!found) throw UsageError("a dataset's operators have no step " + quote_name(printable(step)));
  return found;
}

}  // namespace

std::unique_ptr<ServedFunction> find_function(const std::vector<NamedFunction>& named, const Call& call,
                                              const std::string& payload, const ChainPlace& place) {
  const std::vector<Field>& input = place.input;
  if (call.name.empty()) {
    if (call.arguments.contains(detail::worker_step::kArgument)) return find_step(call, payload, place);
    return std::make_unique<KernelFunction>(checked(detail::kernel_from_payload(payload), call), input, false);
  }
  const NamedFunction& function = find_named(named, call.name);
  if (!function.kernel) return std::make_unique<BatchFunction>(function, call, input);
  call.arguments.allow_only(function.argument_names);
  native::Kernel kernel = checked(function.kernel(call.arguments), call);
  if (function.selects) return std::make_unique<SelectingFunction>(std::move(kernel), input);
  return std::make_unique<KernelFunction>(std::move(kernel), input, true);
}

}  // namespace dalang::worker

void dalang::detail::throw_out_of_range(const std::string& argument, int64_t number) {
  throw QueryError(fmt::format("the argument {} is {}, which is out of its range", quote_name(argument), number));
}
