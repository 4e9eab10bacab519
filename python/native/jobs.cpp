// Sinks, jobs, statements and reports.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "binding.h"
#include "dalang/script_report.h"

namespace dalang::python {
namespace {

using nb::literals::operator""_a;
using StatementHandle = Handle<Statement>;
/// Whether it is SQL, and its text.
using Program = std::optional<std::pair<bool, std::string>>;

/// A report's struct as a dict of its members, from which dalang._report makes its objects.
class Members {
 public:
  template <class T>
  Members& operator()(const char* name, const T& value) {
    dict_[name] = of(value);
    return *this;
  }
  nb::object done() { return std::move(dict_); }

  static nb::object of(const std::string& text) { return to_text(text); }
  template <class T>
    requires std::is_arithmetic_v<T>
  static nb::object of(T number) {
    return nb::cast(number);
  }
  template <class T>
  static nb::object of(const std::optional<T>& value) {
    return value ? of(*value) : nb::none();
  }
  template <class T>
  static nb::object of(const std::vector<T>& items) {
    nb::list list;
    for (const T& item : items) list.append(of(item));
    return list;
  }

  // clang-format off
  static nb::object of(const OperatorReport& r) {
    return Members()("name", r.name)("detail", r.detail)("inputs", r.inputs).done();
  }
  static nb::object of(const StageReport& r) {
    return Members()("platform", r.platform)("source", r.source)("root", r.root)("operators", r.operators)
        ("sql", r.sql)("estimated_rows", r.estimated_rows)("low_rows", r.low_rows)("high_rows", r.high_rows)
        ("confidence", r.confidence)("estimated_ms", r.estimated_ms)("checkpoint", r.checkpoint)("rows", r.rows)
        ("ms", r.ms)("runs", r.runs)("loop", r.loop)("iterations", r.iterations)("chains", r.chains)
        ("counted", r.counted)("output", r.output).done();
  }
  static nb::object of(const TransferReport& r) {
    return Members()("from_stage", r.from_stage)("to_stage", r.to_stage)("channel", r.channel)
        ("estimated_rows", r.estimated_rows)("rows", r.rows)("bytes", r.bytes)("direct", r.direct).done();
  }
  static nb::object of(const NoteReport& r) {
    return Members()("operator_name", r.operator_name)("detail", r.detail)("platform", r.platform)
        ("source", r.source)("reason", r.reason).done();
  }
  static nb::object of(const AbandonedPlan& r) {
    return Members()("cause", r.cause)("stages", r.stages)("transfers", r.transfers).done();
  }
  static nb::object of(const ReadReport& r) {
    return Members()("table", r.table)("rows", r.rows)("rejected", r.rejected).done();
  }
  static nb::object of(const WriteReport& r) {
    return Members()("target", r.target)("action", r.action)("inserted", r.inserted)("updated", r.updated)
        ("deleted", r.deleted)("in_place", r.in_place)("committed", r.committed).done();
  }
  static nb::object of(const Report& r) {
    return Members()("status", static_cast<int>(r.status))("error", r.error)("error_kind", r.error_kind)
        ("retryable", r.retryable)("optimize_ms", r.optimize_ms)("execute_ms", r.execute_ms)("replans", r.replans)
        ("rows", r.rows)("spilled_bytes", r.spilled_bytes)("reads", r.reads)("writes", r.writes)
        ("transaction", static_cast<int>(r.transaction))("fallback_reason", r.fallback_reason)
        ("exact_search", r.exact_search)("pinned", r.pinned)("rank", r.rank)("estimated_ms", r.estimated_ms)
        ("objective", r.objective)("objective_unit", r.objective_unit)("estimated_cost", r.estimated_cost)
        ("logical_plan", r.logical_plan)("stages", r.stages)("transfers", r.transfers)("notes", r.notes)
        ("abandoned", r.abandoned)("remarks", r.remarks)("notices", r.notices)("warnings", r.warnings).done();
  }
  // clang-format on

 private:
  nb::dict dict_;
};

void drive(JobHandle& self, const std::function<void(Job&)>& work, nb::handle tick = {}) {
  const auto job = self.get();
  std::stop_source cancelled = self.cancelled;
  const auto cancellable = [&](const std::stop_token& stop) {
    const std::stop_callback cancel(cancelled.get_token(), [&] { job->cancel(); });
    const std::stop_callback pass_on(stop, [&] { cancelled.request_stop(); });
    running_job_stop() = cancelled.get_token();
    work(*job);
  };
  std::exception_ptr failure;
  try {
    run_interruptibly(cancellable, tick);
  } catch (...) {
    failure = std::current_exception();
  }
  // Another thread has closed it meanwhile, before its report was complete.
  if (self.last_report) self.last_report = job->report();
  if (failure) std::rethrow_exception(failure);
}

/// What the command would print on standard error.
nb::object messages(const Report& report) {
  std::vector<std::string> all = report.notices;
  for (const auto& [table, rows, rejected] : report.reads) {
    if (rejected > 0)
      all.push_back(table + ": " + std::to_string(rejected) + (rejected == 1 ? " row" : " rows") + " rejected");
  }
  all.insert(all.end(), report.warnings.begin(), report.warnings.end());
  return Members::of(all);
}

/// Cancelling may wait for a database, and other threads should go on meanwhile.
template <class Member>
auto ask(const JobHandle& self, Member member) {
  const auto job = self.get();
  const WithoutGil released;
  return (*job.*member)();
}

void cancel(JobHandle& self) {
  if (self.last_report) return;
  ask(self, &Job::cancel);
  const WithoutGil released;
  self.cancelled.request_stop();
}

void bind_reports(nb::module_& module) {
  nb::class_<Report>(module, "Report")
      .def("members", [](const Report& self) { return Members::of(self); })
      .def("messages", &messages)
      .def("stats_json", [](const Report& self) { return to_text(stats_json(self)); })
      .def("explain_json", [](const Report& self) { return to_text(explain_json(self)); })
      .def("explain_text", [](const Report& self) { return to_text(explain_text(self)); });

  nb::class_<ScriptReport>(module, "ScriptReport")
      .def(nb::init<>())
      .def("add", [](ScriptReport& self, const Report& report, size_t line) { self.add(report, line); })
      .def("total", [](const ScriptReport& self) { return self.total(); })
      .def("statements",
           [](const ScriptReport& self) {
             nb::list entries;
             for (const auto& entry : self.statements())
               entries.append(nb::make_tuple(entry.line, Report(entry.report)));
             return entries;
           })
      .def("stats_json", [](const ScriptReport& self) { return to_text(stats_json(self)); });
}

void bind_job(nb::module_& module) {
  nb::class_<JobHandle>(module, "Job", nb::is_weak_referenceable())
      .def("plan", [](JobHandle& self) { drive(self, &Job::plan); })
      .def(
          "analyze", [](JobHandle& self, nb::handle tick) { drive(self, &Job::analyze, tick); }, "tick"_a.none())
      .def(
          "run", [](JobHandle& self, nb::handle tick) { drive(self, &Job::run, tick); }, "tick"_a.none())
      .def("pin",
           [](JobHandle& self) {
             std::string plan;
             drive(self, [&](Job& job) { plan = job.pin(); });
             return plan;
           })
      .def("pin_with",
           [](JobHandle& self, bool is_sql, const std::string& text) {
             using enum ProgramText::Kind;
             std::string plan;
             drive(self, [&](Job& job) { plan = job.pin_with({is_sql ? Sql : Plan, text}); });
             return plan;
           })
      .def("hold_to", [](const JobHandle& self, std::string plan) { self.get()->pin(std::move(plan)); })
      .def("cancel", &cancel)
      .def("progress", [](const JobHandle& self) { return self.last_report ? 0 : ask(self, &Job::progress); })
      .def("report",
           [](const JobHandle& self) { return self.last_report ? *self.last_report : ask(self, &Job::report); })
      .def("close", [](JobHandle& self) {
        cancel(self);
        if (self.last_report) return;
        // With the GIL, so that drive() cannot end between the two.
        self.last_report = self.get()->report();
        self.close();
      });
}

}  // namespace

std::stop_token& running_job_stop() {
  thread_local std::stop_token stop;
  return stop;
}

void bind_jobs(nb::module_& module) {
  bind_reports(module);
  bind_job(module);

  nb::class_<SinkHandle>(module, "Sink")
      .def("__init__", [](SinkHandle* self, const FlowHandle& rows,
                          const Target& target) { new (self) SinkHandle({rows.get(), target.value}); })
      .def("rows", [](const SinkHandle& self) { return self.rows; })
      .def("is_standard_output", [](const SinkHandle& self) {
        const auto* output = std::get_if<Output>(&self.target);
        return output != nullptr && output->path.empty();
      });

  nb::class_<StatementHandle>(module, "Statement", nb::is_weak_referenceable())
      .def("text", [](const StatementHandle& self) { return self.get()->text(); })
      .def("line", [](const StatementHandle& self) { return self.get()->line(); })
      .def("kind", [](const StatementHandle& self) { return static_cast<int>(self.get()->kind()); })
      .def("table", [](const StatementHandle& self) { return self.get()->table().flow(); })
      .def("inside",
           [](const StatementHandle& self, const StatementHandle& begin) {
             return StatementHandle(make_held<Statement>(self.get()->inside(*begin.get())));
           })
      .def(
          "job",
          [](const StatementHandle& self, const Target* target, const Settings& settings) {
            const auto statement = self.get();
            const WithoutGil released;
            if (target == nullptr) return JobHandle(statement->job({}, settings));
            const auto* output = std::get_if<Output>(&target->value);
            return JobHandle(output != nullptr
                                 ? statement->job(*output, settings)
                                 : statement->job_into(std::get<Sink::MakeReceiver>(target->value), settings));
          },
          "target"_a.none(), "settings"_a)
      .def("close", [](StatementHandle& self) { self.close(); });

  module.def("plan_json", [](const nb::list& sinks) { return plan_json(to_sinks(sinks)); });
  module.def("pinned_program", [](std::string_view json) -> Program {
    const auto program = pinned_program(json);
    if (!program) return {};
    return std::pair(program->kind == ProgramText::Kind::Sql, program->text);
  });
}

}  // namespace dalang::python
