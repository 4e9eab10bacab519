// Settings, contexts, and the building of programs.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cerrno>

#include "binding.h"
#include "dalang/dataflow/subsets.h"
#include "functions.h"

namespace dalang::python {
namespace {

using nb::literals::operator""_a;

std::string literal(const Argument& value) {
  if (const auto* flag = std::get_if<bool>(&value.value())) return Operand(*flag).sql();
  if (const auto* whole = std::get_if<int64_t>(&value.value())) return Operand(*whole).sql();
  if (const auto* real = std::get_if<double>(&value.value())) return Operand(*real).sql();
  if (const auto* text = std::get_if<std::string>(&value.value())) return Operand(*text).sql();
  if (const auto* typed = std::get_if<Argument::Typed>(&value.value())) return lit(typed->text).cast(typed->type).sql();
  const auto* list = std::get_if<Argument::List>(&value.value());
  if (list == nullptr) return Operand(nullptr).sql();
  std::vector<detail::Constant> items;
  for (const auto& item : *list) items.push_back({literal(item)});
  return detail::list_constant(items, "").sql;
}

Bindings to_bindings(const nb::list& pairs) {
  Bindings bindings;
  for (const nb::handle pair : pairs) {
    auto name = nb::cast<std::string>(pair[0]);
    const nb::object value = pair[1];
    if (nb::isinstance<FlowHandle>(value)) {
      bindings.emplace_back(std::move(name), Rows(nb::cast<const FlowHandle&>(value).get()));
    } else {
      bindings.emplace_back(std::move(name), to_argument(value));
    }
  }
  return bindings;
}

/// Moves the struct out of a capsule of the Arrow PyCapsule interface.
template <class Struct>
Struct take(nb::handle capsule, const char* name) {
  auto* held = static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (held == nullptr) throw nb::python_error();
  const Struct taken = *held;
  held->release = nullptr;
  return taken;
}

/// Passes a stream on, and ends it with an error once a signal handler raises. It is read on the calling thread, since
/// its producer may be a generator over something that other threads must not touch.
class InterruptibleStream {
 public:
  explicit InterruptibleStream(ArrowArrayStream source) : source_(source) {}
  InterruptibleStream(const InterruptibleStream&) = delete;
  InterruptibleStream& operator=(const InterruptibleStream&) = delete;
  ~InterruptibleStream() {
    if (source_.release != nullptr) source_.release(&source_);
  }

  Flow read(const Context& context) {
    if (source_.release == nullptr) throw UsageError("the Arrow stream was read or released already");
    try {
      const WithoutGil released;
      return context.from_arrow({get_schema, get_next, get_last_error, release, this}).flow();
    } catch (const SourceError&) {
      if (raised_) std::rethrow_exception(raised_);
      throw;
    }
  }

 private:
  static InterruptibleStream& of(ArrowArrayStream* stream) {
    return *static_cast<InterruptibleStream*>(stream->private_data);
  }
  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
    return of(stream).source_.get_schema(&of(stream).source_, out);
  }
  static int get_next(ArrowArrayStream* stream, ArrowArray* out) {
    InterruptibleStream& self = of(stream);
    try {
      const nb::gil_scoped_acquire held;
      check_signals();
    } catch (const nb::python_error&) {
      self.raised_ = std::current_exception();
      return EINTR;
    }
    return self.source_.get_next(&self.source_, out);
  }
  static const char* get_last_error(ArrowArrayStream* stream) {
    InterruptibleStream& self = of(stream);
    return self.raised_ ? nullptr : self.source_.get_last_error(&self.source_);
  }
  static void release(ArrowArrayStream* stream) { stream->release = nullptr; }

  ArrowArrayStream source_;
  std::exception_ptr raised_;
};

template <class Finding>
nb::list findings(const ContextHandle& self, std::vector<Finding> (Context::*find)(const std::stop_token&) const) {
  const auto context = self.get();
  std::vector<Finding> found;
  run_interruptibly([&](const std::stop_token& stop) { found = (*context.*find)(stop); });
  nb::list list;
  for (const auto& [name, kind, ok, message] : found) list.append(nb::make_tuple(name, kind, ok, to_text(message)));
  return list;
}

void bind_settings(nb::module_& module) {
  nb::class_<Settings>(module, "Settings")
      .def(nb::init<>())
      .def("set", [](Settings& self, const std::string& key, const std::string& value) { self.set(key, value); })
      .def("attach",
           [](Settings& self, const std::string& name, const std::string& target, bool read_only) {
             read_only ? self.attach_read_only(name, target) : self.attach(name, target);
           })
      .def("read_file",
           [](Settings& self, const std::string& path) {
             nb::list notices;
             self.read_file(path, [&](const std::string& notice) { notices.append(to_text(notice)); });
             return notices;
           })
      .def("read_environment", [](Settings& self) { self.read_environment(); });
}

void bind_flows(nb::module_& module) {
  nb::class_<FlowHandle>(module, "Flow")
      .def("apply",
           [](const FlowHandle& self, std::string op, const nb::dict& arguments, std::vector<Flow> others) {
             others.insert(others.begin(), self.get());
             return steps::add({.op = std::move(op), .arguments = to_arguments(arguments)}, others);
           })
      .def("hint",
           [](const FlowHandle& self, const nb::tuple& hints) {
             return steps::hint(self.get(),
                                {nb::cast<std::string>(hints[0]), nb::cast<std::vector<std::string>>(hints[1]),
                                 nb::cast<std::optional<double>>(hints[2]), nb::cast<std::optional<double>>(hints[3])});
           })
      .def("bind", [](const FlowHandle& self,
                      const nb::dict& parameters) { return Table(self.get()).bind(to_arguments(parameters)).flow(); })
      .def(
          "sample",
          [](const FlowHandle& self, std::string_view method, double fraction, int64_t size,
             std::optional<uint64_t> seed) {
            const auto of_size = method == "fixed" ? Sample::fixed : Sample::reservoir;
            return Table(self.get())
                .sample(method == "bernoulli" ? Sample::bernoulli(fraction) : of_size(size), seed)
                .flow();
          },
          "method"_a, "fraction"_a, "size"_a, "seed"_a.none())
      .def("fields", [](const FlowHandle& self) { return to_python(self.fields()); });

  module.def("open_iterations", &steps::open_iterations);
  module.def(
      "loop",
      [](const std::vector<Flow>& initial, const nb::callable& body, std::optional<int64_t> iterations,
         std::optional<size_t> guard) {
        const auto next = [&](const std::vector<Flow>& variables, const Flow& iteration) {
          return nb::cast<std::vector<Flow>>(body(variables, iteration));
        };
        return steps::loop({initial, next, iterations, guard});
      },
      "initial"_a, "body"_a, "iterations"_a.none(), "guard"_a.none());

  module.def("quoted_name", &detail::quoted_name);
  module.def("literal", [](nb::handle value) { return literal(to_argument(value)); }, "value"_a.none());
  module.def("checked_sql", [](std::string_view text) { return sql_expr(text).sql(); });
  module.def("checked_parameter", [](std::string_view name) { return param(name).sql(); });
}

void bind_context(nb::module_& module) {
  nb::class_<ContextHandle>(module, "Context")
      .def("__init__",
           [](ContextHandle* self, const Settings& settings) {
             const std::vector<Plugin> plugins = {python_plugin()};
             const WithoutGil released;
             new (self) ContextHandle(make_held<Context>(settings, plugins));
           })
      .def("sql",
           [](const ContextHandle& self, std::string text, const nb::list& bindings) {
             return self.get()->sql(std::move(text), to_bindings(bindings)).flow();
           })
      .def("statements",
           [](const ContextHandle& self, const std::string& script, const nb::list& pairs) {
             const auto context = self.get();
             const Bindings bindings = to_bindings(pairs);
             std::vector<Statement> found;
             run_interruptibly(
                 [&](const std::stop_token& stop) { found = context->statements(script, bindings, stop); });
             nb::list statements;
             for (auto& each : found) statements.append(Handle<Statement>(make_held<Statement>(std::move(each))));
             return statements;
           })
      .def("table",
           [](const ContextHandle& self, std::string name) { return self.get()->table(std::move(name)).flow(); })
      .def("apply",
           [](const ContextHandle& self, std::string op, const std::vector<Flow>& inputs, const nb::dict& arguments) {
             const std::vector<Rows> rows(inputs.begin(), inputs.end());
             return self.get()->apply(std::move(op), rows, to_arguments(arguments)).flow();
           })
      .def("from_stream",
           [](const ContextHandle& self, nb::handle stream) {
             return InterruptibleStream(take<ArrowArrayStream>(stream, "arrow_array_stream")).read(*self.get());
           })
      .def("from_array",
           [](const ContextHandle& self, nb::handle schema_capsule, nb::handle array_capsule) {
             const auto context = self.get();
             return context
                 ->from_arrow(take<ArrowSchema>(schema_capsule, "arrow_schema"),
                              take<ArrowArray>(array_capsule, "arrow_array"))
                 .flow();
           })
      .def("add_table",
           [](const ContextHandle& self, const std::string& name, const FlowHandle& flow) {
             const auto context = self.get();
             const Rows rows(flow.get());
             const WithoutGil released;  // The rows that had the name go.
             context->add_table(name, rows);
           })
      .def("job", [](const ContextHandle& self, const nb::list& sinks,
                     const Settings& settings) { return JobHandle(self.get()->job(to_sinks(sinks), settings)); })
      .def("read_plan",
           [](const ContextHandle& self, std::string_view json, const nb::dict& parameters, const Target& output) {
             nb::list sinks;
             for (const Sink& sink :
                  self.get()->read_plan(json, to_arguments(parameters), std::get<Output>(output.value))) {
               sinks.append(SinkHandle(sink));
             }
             return sinks;
           })
      .def("check", [](const ContextHandle& self) { return findings(self, &Context::check); })
      .def("calibrate", [](const ContextHandle& self) { return findings(self, &Context::calibrate); })
      .def("reset_calibration", [](const ContextHandle& self) { self.get()->reset_calibration(); })
      .def("reset_learning", [](const ContextHandle& self) { self.get()->reset_learning(); })
      .def("close", [](ContextHandle& self) {
        const auto context = self.get();
        self.close();
        const WithoutGil released;
        close_streams(context->state().get());
      });
}

}  // namespace

Flow FlowHandle::get() const {
  require_generation(generation_);
  Flow flow{context_.lock(), *step_};
  if (!flow.context) refuse_closed();
  return flow;
}

std::vector<Field> FlowHandle::fields() const {
  const auto rows = make_held<Rows>(get());
  std::vector<Field> fields;
  run_interruptibly([&](const std::stop_token& stop) { fields = rows->fields(stop); });
  return fields;
}

nb::list to_python(const std::vector<Field>& fields) {
  nb::list list;
  for (const auto& field : fields) list.append(nb::make_tuple(to_text(field.name), to_text(field.type.sql())));
  return list;
}

Argument to_argument(nb::handle value) {
  if (value.is_none()) return nullptr;
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::int_>(value)) return nb::cast<int64_t>(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (nb::isinstance<nb::tuple>(value)) {
    return Argument::typed(nb::cast<std::string>(value[0]), nb::cast<std::string>(value[1]));
  }
  Argument::List items;
  for (const nb::handle item : nb::cast<nb::list>(value)) items.push_back(to_argument(item));
  return items;
}

Arguments to_arguments(const nb::dict& values) {
  Arguments arguments;
  for (const auto [name, value] : values) arguments.emplace(nb::cast<std::string>(name), to_argument(value));
  return arguments;
}

std::vector<Sink> to_sinks(const nb::list& sinks) {
  std::vector<Sink> all;
  for (const nb::handle sink : sinks) all.push_back(nb::cast<const SinkHandle&>(sink).get());
  return all;
}

void bind_programs(nb::module_& module) {
  bind_settings(module);
  bind_flows(module);
  bind_context(module);
}

}  // namespace dalang::python
