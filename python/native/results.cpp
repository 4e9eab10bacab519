// Where a job's rows go, and how they leave through the Arrow PyCapsule interface.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <csignal>
#include <deque>
#include <mutex>

#include "binding.h"
#include "dalang/platform/columns.h"
#include "dalang/text.h"
#include "functions_call.h"

namespace dalang::python {
namespace {

using nb::literals::operator""_a;

struct Batches {
  std::vector<Field> fields;
  std::vector<Batch> batches;
};

/// `_core.Result`
struct Result {
  std::shared_ptr<const Batches> rows;

  static Result of(std::vector<Field> fields, std::vector<Batch> batches) {
    return {std::make_shared<const Batches>(std::move(fields), std::move(batches))};
  }
};

/// Gives intervals as Arrow's durations, since Polars has no other, and pandas only slow objects.
class DurationStream {
 public:
  /// Throws DataError for an interval that is no fixed time.
  static ArrowArrayStream of(const Batches& rows) {
    auto self = std::make_unique<DurationStream>();
    self->fields_ = rows.fields;
    for (const Batch& batch : rows.batches) {
      const ArrowArray& array = self->arrays_.emplace_back(batch.view(0, batch.rows()));
      for (size_t i = 0; i < rows.fields.size(); ++i) convert(*array.children[i], rows.fields[i].type, rows.fields[i]);
    }
    return {get_schema, get_next, [](ArrowArrayStream*) -> const char* { return nullptr; }, release, self.release()};
  }

  DurationStream() = default;
  DurationStream(const DurationStream&) = delete;
  DurationStream& operator=(const DurationStream&) = delete;
  ~DurationStream() {
    for (ArrowArray& array : arrays_) array.release(&array);
  }

 private:
  /// `array` is a node of a view, which may be replaced on its own.
  static void convert(ArrowArray& array, const Type& type, const Field& column) {
    if (type.id() == TypeId::Map) {
      return convert(*array.children[0], Type::structure({"key", "value"}, type.children()), column);
    }
    for (int64_t i = 0; i < array.n_children; ++i) convert(*array.children[i], type.children()[i], column);
    if (type != TypeId::Interval) return;
    const ColumnView intervals(array);
    ColumnBuilder durations(TypeId::Int64);
    for (int64_t row = 0; row < array.length; ++row) {
      intervals.is_null(row) ? durations.add_null() : durations.add(micros(intervals.get<ArrowInterval>(row), column));
    }
    array.release(&array);
    array = durations.finish();
  }

  static int64_t micros(const ArrowInterval& interval, const Field& column) {
    const Int128 total = Int128{interval.days} * kMicrosPerDay + interval.nanos / 1000;
    if (interval.months == 0 && total >= INT64_MIN && total <= INT64_MAX) return static_cast<int64_t>(total);
    throw DataError("the column \"" + printable(column.name) +
                    "\" has an interval that no duration can hold, such as a month. Cast it to VARCHAR in the query.");
  }

  static void rename_intervals(ArrowSchema& schema) {
    if (std::string_view(schema.format) == "tin") schema.format = "tDu";
    for (int64_t i = 0; i < schema.n_children; ++i) rename_intervals(*schema.children[i]);
  }

  static DurationStream& self(ArrowArrayStream* stream) { return *static_cast<DurationStream*>(stream->private_data); }
  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
    *out = make_arrow_schema(self(stream).fields_);
    rename_intervals(*out);
    return 0;
  }
  static int get_next(ArrowArrayStream* stream, ArrowArray* out) {
    auto& arrays = self(stream).arrays_;
    *out = arrays.empty() ? ArrowArray{} : arrays.front();
    if (!arrays.empty()) arrays.pop_front();
    return 0;
  }
  static void release(ArrowArrayStream* stream) {
    delete &self(stream);
    stream->release = nullptr;
  }

  std::vector<Field> fields_;
  std::deque<ArrowArray> arrays_;
};

ArrowArrayStream stream_of(const std::shared_ptr<const Batches>& rows) {
  return export_stream(rows->fields, [rows, next = size_t{0}]() mutable {
    return next < rows->batches.size() ? std::optional(rows->batches[next++]) : std::nullopt;
  });
}

/// `_core.Collector`: the rows of the last run that succeeded.
class Collector {
 public:
  std::optional<Result> result() const {
    const std::scoped_lock lock(shared_->mutex);
    return shared_->result;
  }
  Target target() const {
    return {[shared = shared_] { return std::make_unique<Receiver>(shared); }};
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::optional<Result> result;
  };

  class Receiver : public ResultReceiver {
   public:
    explicit Receiver(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

    void receive(const std::vector<Field>& fields, BatchReader& batches) override {
      rows_ = {fields, {}};
      while (auto batch = batches.next()) {
        batch->column(0);  // Objects are encoded here, where that may fail the job.
        rows_.batches.push_back(std::move(*batch));
      }
    }
    bool restart() override { return true; }
    bool always_restarts() const override { return true; }
    void commit() override {
      std::optional result = Result::of(std::move(rows_.fields), std::move(rows_.batches));
      const std::scoped_lock lock(shared_->mutex);
      shared_->result.swap(result);
    }

   private:
    std::shared_ptr<Shared> shared_;
    Batches rows_;
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

class CallbackReceiver : public ResultReceiver {
 public:
  explicit CallbackReceiver(std::shared_ptr<nb::object> function) : function_(std::move(function)) {}

  void receive(const std::vector<Field>& fields, BatchReader& batches) override {
    while (auto batch = batches.next()) {
      if (batch->rows() == 0) continue;
      has_called_ = true;
      std::exception_ptr raised;
      Interrupter(stop_).run([&] {
        try {
          (*function_)(Result::of(fields, {std::move(*batch)}));
        } catch (const nb::python_error&) {
          raised = std::current_exception();  // The caller of the job gets it as it is.
        }
      });
      if (stop_.stop_requested()) throw Cancelled();
      if (raised) std::rethrow_exception(raised);
    }
  }
  bool restart() override { return !has_called_; }

 private:
  std::shared_ptr<nb::object> function_;
  std::stop_token stop_ = running_job_stop();
  bool has_called_ = false;
};

/// `_core.Stream`. Its copies share the job, which ends with the last of them.
class Stream {
 public:
  Stream(const ContextHandle& context, const nb::callable& make_job)
      : batches_(std::make_shared<BatchStream>([&](Sink::MakeReceiver receiver) {
          const nb::object job = make_job(Target{std::move(receiver)});
          return nb::cast<const JobHandle&>(job).get();
        })),
        closer_(make_held<Closer>(batches_)) {
    close_with(context.get()->state().get(), batches_);
    await(&BatchStream::await_fields);
    fields_ = batches_->fields();
  }

  Result empty() const { return Result::of(fields_, {}); }

  std::optional<Result> next() const {
    await(&BatchStream::await_next);
    const WithoutGil released;
    auto batch = batches_->next();
    return batch ? std::optional(Result::of(fields_, {std::move(*batch)})) : std::nullopt;
  }

  nb::object export_batches() const {
    return to_capsule(export_stream(fields_, [self = *this] { return self.next_for_consumer(); }));
  }

  void close() const {
    if (generation_ != process_generation()) return;
    const WithoutGil released;
    close_stream(batches_);
  }

 private:
  class Closer {
   public:
    explicit Closer(std::shared_ptr<BatchStream> stream) : stream_(std::move(stream)) {}
    Closer(const Closer&) = delete;
    Closer& operator=(const Closer&) = delete;
    ~Closer() { close_stream(stream_); }

   private:
    std::shared_ptr<BatchStream> stream_;
  };

  /// Call it with the GIL.
  void await(bool (BatchStream::*is_ready)(std::chrono::milliseconds)) const {
    require_generation(generation_);
    try {
      for (bool ready = false; !ready;) {
        check_signals();
        const WithoutGil released;
        ready = (*batches_.*is_ready)(kSignalInterval);
      }
    } catch (const nb::python_error&) {
      close();
      throw;
    }
  }

  /// A consumer calls from any thread, with the GIL or without, and can be given only an error's text.
  std::optional<Batch> next_for_consumer() const {
    require_generation(generation_);
    const bool is_pythons = PyGILState_GetThisThreadState() != nullptr;
    try {
      if (is_pythons) {
        const nb::gil_scoped_acquire held;
        await(&BatchStream::await_next);
      }
    } catch (const nb::python_error& error) {
      // So Python raises it anew once the consumer has returned.
      if (const nb::gil_scoped_acquire held; error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterruptEx(SIGINT);
      throw Cancelled();
    }
    const WithoutGil released;
    return batches_->next();
  }

  std::shared_ptr<BatchStream> batches_;
  std::shared_ptr<Closer> closer_;
  std::vector<Field> fields_;
  uint64_t generation_ = process_generation();
};

Target output_target(const std::string& path, const std::optional<std::string>& format, const nb::dict& options) {
  const auto known = format ? format_named(*format) : format_of(path);
  if (!known) throw UsageError("the extension of " + printable(path) + " does not tell a format, so give one");
  return {Output{.format = *known, .path = path, .options = to_arguments(options)}};
}

}  // namespace

void bind_results(nb::module_& module) {
  module.def("arrow_schema", [](const FlowHandle& rows) { return to_capsule(make_arrow_schema(rows.fields())); });

  nb::class_<Result>(module, "Result")
      .def("fields", [](const Result& self) { return to_python(self.rows->fields); })
      .def("stream", [](const Result& self, bool durations) {
        return to_capsule(durations ? DurationStream::of(*self.rows) : stream_of(self.rows));
      });

  nb::class_<Collector>(module, "Collector").def(nb::init<>()).def("result", &Collector::result);

  nb::class_<Target>(module, "Target")
      .def_static("output", &output_target, "path"_a, "format"_a.none(), "options"_a)
      .def_static("table",
                  [](std::string name, int mode, std::vector<std::string> keys) {
                    return Target{TableTarget{std::move(name), static_cast<WriteMode>(mode), std::move(keys)}};
                  })
      .def_static("collector", [](const Collector& collector) { return collector.target(); })
      .def_static("callback", [](const nb::callable& function) {
        return Target{[shared = share(function)] { return std::make_unique<CallbackReceiver>(shared); }};
      });

  nb::class_<Stream>(module, "Stream")
      .def(nb::init<const ContextHandle&, const nb::callable&>())
      .def("empty", &Stream::empty)
      .def("next", &Stream::next)
      .def("export", &Stream::export_batches)
      .def("close", &Stream::close);
}

}  // namespace dalang::python
