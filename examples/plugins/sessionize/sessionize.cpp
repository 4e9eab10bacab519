// A new operator, which cuts each user's events into sessions wherever more than `gap` seconds pass between two:
//   {"op": "sessionize", "inputs": ["clicks"], "user": "visitor", "time": "at", "gap": 1800}
// Events without a user count as one user's, as in GROUP BY. Events without a time belong to no session.
#include <dalang/native/make_kernel.h>
#include <dalang/platform/plugin_library.h>
#include <dalang/sqlgen/sql_form.h>
#include <dalang/text.h>

namespace {

using namespace dalang;
using User = std::optional<std::string>;
using Time = std::chrono::sys_time<std::chrono::microseconds>;

struct Visit {
  User user;
  Time first_time;
  Time last_time;
  int64_t events;
};

native::Kernel kernel(int64_t gap) {
  // Unsigned, since the distance to an infinite time does not fit in a signed number.
  const auto micros = [](Time time) { return static_cast<uint64_t>(time.time_since_epoch().count()); };
  return native::group_kernel<User, std::optional<Time>, Visit>([=](const User& user, auto& times, Emit<Visit>& emit) {
    std::erase(times, std::nullopt);
    std::ranges::sort(times);
    for (size_t first = 0, end = 1; first < times.size(); first = end++) {
      while (end < times.size() && micros(*times[end]) - micros(*times[end - 1]) <= gap * uint64_t{1'000'000}) ++end;
      emit(Visit{user, *times[first], *times[end - 1], static_cast<int64_t>(end - first)});
    }
  });
}

SqlForm postgres_form(int64_t gap) {
  SqlForm form;
  form.platform = "postgres";
  form.write = [gap](const std::vector<std::string>& inputs) {
    return "SELECT c0, min(c1) AS c1, max(c1) AS c2, count(*) AS c3 FROM ("
           "SELECT c0, c1, count(*) FILTER (WHERE opens) OVER (PARTITION BY c0 ORDER BY c1) AS session FROM ("
           "SELECT c0, c1, c1 > lag(c1) OVER (PARTITION BY c0 ORDER BY c1) + interval '" +
           std::to_string(gap) + " seconds' AS opens FROM " + inputs[0] +
           " AS events WHERE c1 IS NOT NULL) AS marked) AS numbered GROUP BY c0, session";
  };
  form.cost = [](const std::vector<double>& events, double) { return Cost{.cpu_ns = 900 * events[0]}; };
  return form;
}

/// The position of the column that an argument names.
size_t column(const std::vector<Field>& fields, const std::string& name, const Type& type) {
  const auto found = std::ranges::find_if(fields, [&](const Field& f) { return equals_ignoring_case(f.name, name); });
  if (found == fields.end()) throw QueryError("its input has no column " + quote_name(name));
  if (found->type != type) throw QueryError(quote_name(name) + " must be " + type.sql() + ", not " + found->type.sql());
  return found - fields.begin();
}

CustomOperator sessionize(const std::vector<std::vector<Field>>& inputs, const Arguments& arguments) {
  arguments.allow_only({"user", "time", "gap"});
  const int64_t gap = arguments.integer("gap");
  if (gap < 0 || gap > 1'000'000'000) throw QueryError("\"gap\" must be from 0 to 1000000000 seconds");

  CustomOperator op{.name = "sessionize", .detail = "gap " + std::to_string(gap) + "s"};
  op.reads = {{column(inputs[0], arguments.text("user"), TypeId::Text),
               column(inputs[0], arguments.text("time"), TypeId::Timestamp)}};
  op.fields = element_type<Visit>().fields;
  // A session tends to have eight events, and has at least one.
  op.estimate = [](const std::vector<Cardinality>& events) {
    return Cardinality{events[0].expected / 8, 0, events[0].high, events[0].confidence};
  };
  op.add(kernel(gap));
  op.add(postgres_form(gap));
  return op;
}

Plugin plugin() { return {.name = "sessionize", .operators = {{.name = "sessionize", .make = sessionize}}}; }

}  // namespace

DALANG_PLUGIN(plugin)
