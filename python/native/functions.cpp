#include "functions.h"

#include <fmt/format.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "dalang/dataflow/scalar_call.h"
#include "dalang/dataflow/scalar_function.h"
#include "dalang/text.h"
#include "dalang/worker/outfit.h"
#include "functions_call.h"

namespace dalang::python {
namespace {

constexpr const char* kPlatform = "python";

/// A `dalang._functions_host.HostChain`. The GIL is held for one batch at a time, and never while one is handed on.
class PythonChain : public worker::Chain {
 public:
  PythonChain(std::vector<worker::Link> links, const std::vector<const worker::Function*>& functions)
      : links_(std::move(links)), output_(types_of(links_.back().output)) {
    for (const auto* function : functions) steps_.push_back(function->host_state);
  }

  void broadcast(size_t function, size_t position, const std::vector<Field>& fields, const std::vector<Batch>& rows,
                 const std::stop_token& stop) override {
    reporting([&] {
      Interrupter(stop).run([&] {
        nb::list arrays;
        for (const auto& batch : rows) arrays.append(array_capsule(batch));
        chain().attr("broadcast")(function, position, schema_capsule(fields), arrays);
      });
    });
  }

  void call(const Batch& rows, const Give& give, std::vector<FunctionFigures>& figures,
            const std::stop_token& stop) override {
    pass_on([&] { return chain().attr("call")(array_capsule(rows)); }, give, figures, stop);
  }

  void flush(const Give& give, std::vector<FunctionFigures>& figures, const std::stop_token& stop) override {
    pass_on([&] { return chain().attr("flush")(); }, give, figures, stop);
  }

 private:
  /// Made on first use, where a cancel reaches it: loading a pickle runs the user's code.
  nb::object& chain() {
    if (!chain_) {
      nb::list steps;
      nb::list outputs;
      for (size_t i = 0; i < links_.size(); ++i) {
        const auto& payload = links_[i].call.payload;
        steps.append(payload ? nb::bytes(payload->data(), payload->size())
                             : *std::static_pointer_cast<const nb::object>(steps_[i]));
        outputs.append(schema_capsule(links_[i].output));
      }
      chain_ = share(host_module().attr("HostChain")(steps, schema_capsule(links_[0].input), outputs));
    }
    return *chain_;
  }

  void pass_on(const std::function<nb::object()>& start, const Give& give, std::vector<FunctionFigures>& figures,
               const std::stop_token& stop) {
    Interrupter interrupter(stop);
    std::shared_ptr<nb::object> batches;
    const auto next = [&]() -> std::optional<Batch> {
      if (!batches) batches = share(start());
      const nb::object array = nb::steal(PyIter_Next(batches->ptr()));
      if (PyErr_Occurred() != nullptr) throw nb::python_error();
      add_figures(figures);
      if (array.is_valid()) return from_capsule(array, output_);
      batches.reset();
      return std::nullopt;
    };
    reporting([&] {
      while (auto batch = interrupter.run(next)) give(*std::move(batch));
    });
  }

  void add_figures(std::vector<FunctionFigures>& figures) {
    const auto taken = nb::cast<std::vector<std::tuple<int64_t, int64_t, int64_t>>>(chain().attr("take_figures")());
    for (size_t i = 0; i < taken.size(); ++i) {
      const auto [rows_in, rows_out, ns] = taken[i];
      figures[i].rows_in += rows_in;
      figures[i].rows_out += rows_out;
      figures[i].ns += static_cast<double>(ns);
    }
  }

  void reporting(const std::function<void()>& work) const {
    try {
      work();
    } catch (const PythonFailure& failure) {
      const std::string& label = links_.at(failure.position).call.label;
      const std::string message = fmt::format("{}: {}", printable(label), failure.raised.what());
      if (failure.kind == "data") throw DataError(message);
      if (failure.kind == "usage") throw QueryError(message);
      try {
        throw failure.raised;
      } catch (const Raised&) {
        throw FunctionError(label);
      }
    }
  }

  std::vector<worker::Link> links_;
  std::vector<Type> output_;
  std::vector<std::shared_ptr<const void>> steps_;  ///< Those that have no pickle.
  std::shared_ptr<nb::object> chain_;
};

template <class T>
T member(nb::handle object, const char* name) {
  return nb::cast<T>(object.attr(name));
}

std::vector<Field> to_fields(nb::handle described);

/// From a `dalang._functions.Described`.
Type to_type(nb::handle described) {
  const auto kind = member<std::string>(described, "kind");
  const auto sizes = member<std::vector<int>>(described, "sizes");
  const std::vector<Field> members = to_fields(described.attr("members"));
  if (kind == "ANY") return kAnyType;
  if (kind == "DECIMAL") return Type::decimal(sizes.at(0), sizes.at(1));
  if (kind == "LIST") return Type::list(members.at(0).type);
  if (kind == "ARRAY") return Type::array(members.at(0).type, static_cast<size_t>(sizes.at(0)));
  if (kind == "MAP") return Type::map(members.at(0).type, members.at(1).type);
  if (kind != "STRUCT") return type_from_name(kind);
  std::vector<std::string> names;
  std::vector<Type> types;
  for (const auto& field : members) {
    names.push_back(field.name);
    types.push_back(field.type);
  }
  return Type::structure(std::move(names), std::move(types));
}

std::vector<Field> to_fields(nb::handle described) {
  std::vector<Field> fields;
  for (const nb::handle each : described) fields.push_back({member<std::string>(each, "name"), to_type(each)});
  return fields;
}

/// Guesses, which a job replaces with what it has seen.
Cardinality estimate(const std::string& rows, const Cardinality& input) {
  constexpr double kConfidence = 0.3;
  const auto scaled = [&](double expected, double low, double high) {
    return Cardinality{input.expected * expected, input.low * low, input.high * high, input.confidence * kConfidence};
  };
  if (rows == "some") return scaled(0.5, 0, 1);
  if (rows == "several") return scaled(4, 0, 100);
  if (rows == "groups") return scaled(0.1, 0, 1);
  if (rows == "any") return scaled(1, 0, 10);
  // One from each process.
  if (rows == "one") return {1, 0, 64, 1};
  return input;
}

CustomOperator::Order to_order(const std::string& order) {
  if (order == "kept") return CustomOperator::Order::Kept;
  return order == "fixed" ? CustomOperator::Order::Fixed : CustomOperator::Order::None;
}

/// Any thread may ask, without the GIL.
worker::Outfit outfit_for(const std::vector<worker::Call>& calls) {
  const nb::gil_scoped_acquire gil;
  try {
    nb::list payloads;
    for (const worker::Call& call : calls) {
      if (!call.payload) continue;
      payloads.append(nb::steal(PyMemoryView_FromMemory(const_cast<char*>(call.payload->data()),
                                                        static_cast<Py_ssize_t>(call.payload->size()), PyBUF_READ)));
    }
    const nb::object found = nb::module_::import_("dalang._functions").attr("outfit")(payloads);
    worker::Outfit outfit{.start = worker::Outfit::Start::Python,
                          .python_version = member<std::string>(found, "python_version")};
    for (auto& word : member<std::vector<std::string>>(found, "arguments")) outfit.command.push_back({std::move(word)});
    for (const auto& [place, path] : member<std::map<std::string, std::string>>(found, "modules")) {
      outfit.files[worker::Outfit::kModules + place] = path;
    }
    return outfit;
  } catch (const nb::python_error& error) {
    throw Error(std::string("the modules of the Python functions cannot be gathered: ") + error.what());
  }
}

worker::Function to_function(nb::handle described, size_t broadcasts) {
  worker::Function function;
  function.call = {.label = member<std::string>(described, "label"), .broadcasts = broadcasts};
  function.host = kPlatform;
  function.cost_ns = member<double>(described, "cost_ns");
  function.crossing_ns = member<double>(described, "crossing_ns");
  function.whole_runs = member<bool>(described, "whole_runs");
  function.positions = member<bool>(described, "positions");
  if (const nb::object step = described.attr("step"); nb::isinstance<nb::bytes>(step)) {
    const auto pickle = nb::borrow<nb::bytes>(step);
    function.call.payload = std::make_shared<const std::string>(pickle.c_str(), pickle.size());
  } else {
    function.host_state = share(step);
  }
  if (const nb::object program = described.attr("program"); !program.is_none()) {
    function.program = std::make_shared<const worker::Program>(
        worker::Program{.name = kPlatform,
                        .command = member<std::vector<std::string>>(program, "command"),
                        .environment = member<std::map<std::string, std::string>>(program, "environment"),
                        .start_ms = member<double>(program, "start_ms"),
                        .outfit = outfit_for});
  }
  return function;
}

/// `described` is a `dalang._functions.Operator`.
Flow add_step(const std::vector<Flow>& inputs, nb::handle described) {
  CustomOperator op{
      .name = member<std::string>(described, "name"),
      .detail = member<std::string>(described, "detail"),
      .fields = to_fields(described.attr("fields")),
      .reads = member<std::vector<std::vector<size_t>>>(described, "reads"),
      .estimate = [rows = member<std::string>(described, "rows")](const auto& in) { return estimate(rows, in.at(0)); },
      .order = to_order(member<std::string>(described, "order")),
      .is_volatile = member<bool>(described, "volatile"),
      .stays_because = member<std::optional<std::string>>(described, "stays_because")};
  op.add(to_function(described, inputs.size() - 1));
  return steps::add({.custom = std::make_shared<const CustomOperator>(std::move(op))}, inputs);
}

/// `call` takes the capsules of the arguments' schema and array, and gives that of an array with the result.
void add_scalar_function(const ContextHandle& handle, std::string name, nb::handle parameters, nb::handle result,
                         bool is_volatile, nb::object call) {
  ScalarFunction function{.name = std::move(name), .result = to_type(result).carrier(), .is_volatile = is_volatile};
  for (const auto& field : to_fields(parameters)) function.parameters.push_back(field.type);
  function.call = [body = share(std::move(call)), types = std::vector{function.result}](const Batch& arguments) {
    const ScalarCall& current = current_scalar_call();
    std::vector<Field> fields;
    for (const Type& type : current.argument_types) fields.push_back({"", type});
    try {
      return Interrupter(current.stop).run([&] {
        return from_capsule((*body)(schema_capsule(fields), array_capsule(arguments)), types);
      });
    } catch (const PythonFailure& failure) {
      throw failure.raised;
    }
  };
  const auto context = handle.get();
  const WithoutGil released;
  context->add_function(std::move(function));
}

}  // namespace

void bind_functions(nb::module_& module) {
  module.def("add_step", &add_step);
  module.def("add_scalar_function", &add_scalar_function);
}

Plugin python_plugin() {
  return worker::host_plugin(kPlatform, [](const auto& links, const auto& functions) {
    return std::make_unique<PythonChain>(links, functions);
  });
}

nb::object cause_of(const FunctionError& error) {
  if (!error.nested_ptr()) return nb::none();
  try {
    error.rethrow_nested();
  } catch (const Raised& raised) {
    return *raised.exception;
  } catch (const worker::Failure& failure) {
    // A crash or a hang has neither.
    if (failure.trace.empty() && failure.exception.empty()) return nb::none();
    const auto bytes = [](std::string_view text) { return nb::bytes(text.data(), text.size()); };
    const auto text = [&](std::string_view raw) { return bytes(raw).attr("decode")("utf-8", "replace"); };
    return nb::module_::import_("dalang_worker.failure")
        .attr("rebuild")(text(failure.what()), text(failure.trace), bytes(failure.exception));
  } catch (const nb::python_error& raised) {
    return nb::borrow(raised.value());
  } catch (...) {
    return nb::none();
  }
}

}  // namespace dalang::python
