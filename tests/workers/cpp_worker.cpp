// The C++ worker of these tests. The workers of the other languages have the same functions.
// With arguments, it runs datasets instead: `test_cpp_worker SCENE [KEY VALUE]...`.
#include <dalang/dalang.h>
#include <dalang/worker/serve.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <numeric>
#include <thread>

namespace {

namespace worker = dalang::worker;
using std::optional;

struct Point {
  double x;
  optional<std::string> tag;
};

struct Common {
  optional<bool> flag;
  optional<int8_t> i8;
  optional<int16_t> i16;
  optional<int32_t> i32;
  optional<int64_t> i64;
  optional<uint8_t> u8;
  optional<uint16_t> u16;
  optional<uint32_t> u32;
  optional<uint64_t> u64;
  optional<float> f32;
  optional<double> f64;
  optional<std::string> text;
  optional<std::chrono::sys_days> day;
  optional<std::chrono::sys_time<std::chrono::microseconds>> moment;
  optional<std::vector<optional<int32_t>>> items;
  optional<std::array<int64_t, 2>> pair;
  optional<Point> point;
  optional<std::vector<Point>> points;
};

struct Numbered {
  int32_t n;
};

struct Given {
  std::string text;
  std::vector<int64_t> numbers;
  double ratio;
  optional<bool> flag;
};

int64_t misbehave(int64_t n, const std::string& how) {
  if (n != 3) return n;
  if (how == "fail") throw std::invalid_argument("three is not allowed");
  if (how == "rant") throw std::invalid_argument(std::string(1 << 20, 'x'));
  if (how == "panic") throw n;
  if (how == "print") std::cout << "chatter\n";
  if (how == "crash") std::raise(SIGKILL);
  if (how == "hang") {
    std::cout << "hanging " << getpid() << '\n';
    std::this_thread::sleep_for(std::chrono::hours(1));
  }
  constexpr const char* kCheck = R"(test -z "$DALANG_WORKER" -a ! -p /dev/fd/3 -a ! -p /dev/fd/4)";
  // NOLINTNEXTLINE(bugprone-command-processor): the test is of what a shell inherits
  if (how == "spawn" && std::system(kCheck) != 0) throw std::runtime_error("a child has the worker's pipes");
  return n;
}

int64_t sum(const std::vector<int64_t>& numbers) { return std::accumulate(numbers.begin(), numbers.end(), int64_t{0}); }

std::vector<worker::NamedFunction> functions() {
  using Steps = const std::vector<int64_t>&;
  return {
      worker::map("square", [](int64_t n) { return n * n; }),
      worker::filter("even", [](const Numbered& row) { return row.n % 2 == 0; }),
      worker::reduce_by_key<std::string>("totals", [](int64_t a, int64_t b) { return a + b; }),
      worker::map("misbehave", misbehave, worker::argument<std::string>("how")),
      worker::map(
          "shift", [](int64_t n, Steps up, Steps down) { return n + sum(up) - sum(down); },
          worker::broadcast<int64_t>(), worker::broadcast<int64_t>()),
      worker::flat_map("repeat",
                       [](int64_t n, dalang::Emit<int64_t>& emit) {
                         for (int64_t i = 0; i < n; ++i) emit(n);
                       }),
      worker::map_batches(
          "echo", [](const worker::BatchContext& context) { return context.input; },
          [](const dalang::Batch& rows, const worker::BatchContext&) { return rows; }),
      worker::map("common", [](const Common& row) { return row; }),
      worker::map(
          "given",
          [](int64_t, const std::string& text, Steps numbers, double ratio, optional<bool> flag) {
            return Given{text, numbers, ratio, flag};
          },
          worker::argument<std::string>("text"), worker::argument<std::vector<int64_t>>("numbers"),
          worker::argument<double>("ratio"), worker::argument<optional<bool>>("flag", optional<bool>())),
      worker::map("bad_text", [](int64_t) { return std::string("\xff"); }),
  };
}

dalang::Dataset<int64_t> scene(const dalang::Context& context, const std::string& name) {
  std::vector<int64_t> values(20'000);
  std::iota(values.begin(), values.end(), 0);
  const auto numbers = context.collection(values);
  if (name == "fused" || name == "views") {
    // What passes between these is not UTF-8, and so could not be Arrow's text.
    const auto views = numbers.map([](int64_t n, const std::string& mark) { return mark + std::to_string(n); }, "\xff")
                           .map([](const std::string& text) { return std::string_view(text).substr(1); });
    const auto sizes = views.map([](std::string_view digits) { return static_cast<int64_t>(digits.size()); });
    return name == "views" ? sizes.hint({.platforms = {"native"}}) : sizes;
  }
  if (name == "parts") {
    return numbers.map_partitions([](const std::vector<int64_t>& part) { return optional(sum(part)); });
  }
  if (name == "loop") {
    return context.collection({int64_t{1}}).repeat(5, [&](const dalang::Dataset<int64_t>& total) {
      return numbers.filter([](int64_t n, int64_t most) { return n <= most + 1; }, dalang::broadcast_one(total))
          .count();
    });
  }
  const auto tried = [](int64_t n, const std::string& how) { return how == "pid" ? getpid() : misbehave(n, how); };
  if (name == "captures") return numbers.map([name](int64_t) { return int64_t{getpid()}; });
  if (name == "hinted") return numbers.map(tried, "pid").hint({.platforms = {"worker"}});
  return numbers.map(tried, name).hint({.name = "tried"});
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 1) worker::serve(functions());
  if (std::getenv("NEVER_SERVE") == nullptr) worker::serve_if_worker();
  try {
    dalang::Settings settings;
    for (int i = 2; i + 1 < argc; i += 2) settings.set(argv[i], argv[i + 1]);
    const dalang::Context context(settings);
    std::vector<int64_t> result;
    dalang::Job job = scene(context, argv[1]).to_vector(result).job();
    job.run();
    std::cout << getpid() << '\n';
    for (const int64_t number : result) std::cout << number << ' ';
    std::cout << '\n' << dalang::stats_json(job.report());
  } catch (const dalang::FunctionError& error) {
    std::cerr << "FunctionError: " << error.what() << '\n';
    return 1;
  } catch (const dalang::Error& error) {
    std::cerr << "Error: " << error.what() << '\n';
    return 1;
  }
}
