// Functions in a second process. This executable is started again as a worker, which runs no test and builds no plan.
#include <spawn.h>
#include <sys/wait.h>

#include "dalang/dalang.h"
#include "dalang/platform/arrow_ipc.h"
#include "support.h"
#include "travel_twin.h"

namespace dalang::test {
namespace {

using std::pair, std::string, std::vector;
using Numbers = vector<int64_t>;

constexpr const char* kFolderVariable = "TRAVEL_TEST_FOLDER";

string to_bytes(const ElementType& type, const Elements& elements) {
  return ArrowIpc::get().serialize(type.fields, type.encode(elements, false));
}

std::unique_ptr<ElementBuffer> from_bytes(const ElementType& type, string bytes) {
  const Batch batch = ArrowIpc::get().deserialize(type.fields, std::move(bytes));
  auto buffer = type.make_buffer();
  buffer->decode(batch, 0, batch.rows());
  return buffer;
}

struct Collector : native::Receiver {
  explicit Collector(const ElementType& type) : buffer(type.make_buffer()) {}
  void push(const Elements& elements) override { buffer->append(elements); }

  std::unique_ptr<ElementBuffer> buffer;
};

/// Runs a kernel without knowing its types, as a cluster's worker would.
string run_kernel(const native::Kernel& kernel, const vector<string>& inputs) {
  auto input = from_bytes(*kernel.inputs[0], inputs[0]);
  vector<std::shared_ptr<const void>> held;
  vector<const void*> broadcasts;
  for (size_t i = 1; i < kernel.inputs.size(); ++i) {
    const ElementType& type = *kernel.inputs[i];
    broadcasts.push_back(held.emplace_back(type.make_vector(from_bytes(type, inputs[i])->elements())).get());
  }

  Collector output(*kernel.output);
  if (const auto* transform = std::get_if<native::Transform>(&kernel.body)) {
    const auto transformer = transform->make();
    transformer->push(input->elements(), broadcasts, output);
    transformer->end_part(broadcasts, output);
  } else {
    const auto accumulate = [&](const std::unique_ptr<native::Accumulator>& accumulator, Collector& into) {
      accumulator->add(0, input->elements(), broadcasts);
      accumulator->drain(broadcasts, into);
    };
    const auto& phases = std::get<native::Accumulate>(kernel.body);
    if (phases.make_partial) {
      Collector partial(*phases.partial_type);
      accumulate(phases.make_partial(), partial);
      input = std::move(partial.buffer);
    }
    accumulate(phases.make(), output);
  }
  return to_bytes(*kernel.output, output.buffer->elements());
}

class Worker : public testing::Environment {
 public:
  void SetUp() override {
    const char* const variable = std::getenv(kFolderVariable);
    if (variable == nullptr) return;
    const std::filesystem::path folder = variable;
    const auto read = [&](const string& name) {
      std::ostringstream bytes;
      bytes << std::ifstream(folder / name, std::ios::binary).rdbuf();
      return bytes.str();
    };
    try {
      const native::Kernel kernel = restore_kernel(read("id"), read("arguments"));
      vector<string> inputs;
      for (size_t i = 0; i < kernel.inputs.size(); ++i) inputs.push_back(read("input" + std::to_string(i)));
      std::ofstream(folder / "answer", std::ios::binary) << run_kernel(kernel, inputs);
    } catch (const std::exception& error) {
      std::ofstream(folder / "error") << error.what();
      std::_Exit(1);
    }
    std::_Exit(0);
  }
};
[[maybe_unused]] const auto* const kWorker = testing::AddGlobalTestEnvironment(new Worker);

/// Gives the worker's answer, or throws its error.
string ask_worker(const string& id, const string& arguments, const vector<string>& inputs) {
  const TempFolder folder;
  folder.write("id", id);
  folder.write("arguments", arguments);
  for (size_t i = 0; i < inputs.size(); ++i) folder.write("input" + std::to_string(i), inputs[i]);

  string program = std::filesystem::read_symlink("/proc/self/exe");
  string quiet = "--gtest_brief=1";
  string variable = string(kFolderVariable) + "=" + folder.path().string();
  char* const words[] = {program.data(), quiet.data(), nullptr};
  char* const environment[] = {variable.data(), nullptr};
  pid_t worker = 0;
  int status = -1;
  if (::posix_spawn(&worker, words[0], nullptr, nullptr, words, environment) == 0) ::waitpid(worker, &status, 0);
  if (status != 0) throw std::runtime_error("the worker failed: " + folder.read("error"));
  return folder.read("answer");
}

const PortableFunction& portable(const Rows& rows) {
  const auto* function = rows.flow().step->custom->find<PortableFunction>();
  if (function == nullptr) throw std::runtime_error("the function does not travel");
  return *function;
}

/// What the last operator of `dataset` gives in a second process, for this input and these broadcasts.
template <class T, class... Inputs>
vector<T> in_worker(const Dataset<T>& dataset, vector<Inputs>... inputs) {
  const PortableFunction& function = portable(dataset);
  const string answer = ask_worker(function.id(), function.argument_bytes(),
                                   {to_bytes(element_type<Inputs>(), {inputs.data(), inputs.size()})...});
  const auto buffer = from_bytes(element_type<T>(), answer);
  const std::span<T> elements = buffer->elements().template as<T>();
  return {elements.begin(), elements.end()};
}

Dataset<int64_t> namesake(const Dataset<int64_t>& numbers) {
  return numbers.map([](int64_t number) { return 10 * number; });
}

int64_t twice(int64_t number) { return 2 * number; }

class Travel : public testing::Test {
 protected:
  const Context context;
  const Dataset<int64_t> numbers = context.collection(Numbers{1, 2, 3});
};

TEST_F(Travel, ALambdaGetsItsArguments) {
  struct Style {
    string prefix;
    vector<std::optional<int>> widths;
  };
  const auto labels = numbers.map(
      [](int64_t number, const Style& style, double factor) {
        return style.prefix + std::to_string(static_cast<int>(number * factor) + style.widths.at(1).value());
      },
      Style{"\xFF#", {std::nullopt, 100}}, 2.0);
  EXPECT_EQ(in_worker(labels, Numbers{4, 5}), (vector<string>{"\xFF#108", "\xFF#110"}));
}

TEST_F(Travel, ALambdaGetsItsBroadcast) {
  const auto names = context.collection(vector<string>{});
  const auto named =
      numbers.map([](int64_t number, int64_t first, const vector<string>& all) { return all.at(number - first); },
                  int64_t{1}, broadcast(names));
  EXPECT_EQ(in_worker(named, Numbers{2, 1}, vector<string>{"one", "two"}), (vector<string>{"two", "one"}));
}

TEST_F(Travel, AReducerTravels) {
  using Counts = vector<pair<string, int64_t>>;
  const auto sums = context.collection(Counts{}).reduce_by_key(
      [](int64_t a, int64_t b, int64_t modulus) { return (a + b) % modulus; }, int64_t{10});
  EXPECT_EQ(sorted(in_worker(sums, Counts{{"a", 7}, {"b", 1}, {"a", 8}})), (Counts{{"a", 5}, {"b", 1}}));
  EXPECT_EQ(in_worker(numbers.reduce(std::plus{}), Numbers{4, 5}), Numbers{9});
}

TEST_F(Travel, NamesakesInTwoSourceFilesStayApart) {
  EXPECT_EQ(in_worker(namesake(numbers), Numbers{4}), Numbers{40});
  EXPECT_EQ(in_worker(map_with_twin(numbers), Numbers{4}), Numbers{-4});
}

TEST_F(Travel, RefusesAnIdOfAnotherBuild) {
  const auto dataset = namesake(numbers);
  const string arguments = portable(dataset).argument_bytes();
  string id = portable(dataset).id();
  EXPECT_TRUE(has(message_of<UsageError>([&] { restore_kernel(id + "0", arguments); }), "no function with the id"));
  EXPECT_TRUE(has(message_of<UsageError>([&] { restore_kernel("", arguments); }), "is not a function's id"));
  id[0] = id[0] == '0' ? '1' : '0';
  EXPECT_TRUE(has(message_of<std::runtime_error>([&] { ask_worker(id, arguments, {}); }), "another build"));
}

TEST_F(Travel, RefusesArgumentsThatAreNotItsOwn) {
  const auto plus = numbers.map([](int64_t number, int64_t more) { return number + more; }, int64_t{1});
  const auto times = numbers.map([](int64_t number, double factor) { return number * factor; }, 2.0);
  const string id = portable(plus).id();
  const string bytes = portable(plus).argument_bytes();
  EXPECT_NO_THROW(restore_kernel(id, bytes));
  EXPECT_THROW(restore_kernel(id, portable(times).argument_bytes()), DataError);
  EXPECT_THROW(restore_kernel(id, bytes.substr(0, bytes.size() - 1)), DataError);
  EXPECT_THROW(restore_kernel(id, ""), DataError);
}

TEST_F(Travel, OthersStayAndSayWhy) {
  const auto reason = [](const Dataset<int64_t>& dataset) {
    const CustomOperator& op = *dataset.flow().step->custom;
    EXPECT_EQ(op.find<PortableFunction>(), nullptr);
    return op.stays_because.value_or("");
  };
  const auto ignoring = [](int64_t number, const auto&...) { return number; };
  EXPECT_TRUE(has(reason(numbers.map(twice)), "is a pointer"));
  EXPECT_TRUE(has(reason(numbers.map([&](int64_t number) { return number; })), "start the lambda with []"));
  EXPECT_TRUE(has(reason(numbers.map(ignoring, 1, std::set<int>{})), "argument 2, of type std::set<int"));
  EXPECT_TRUE(has(reason(numbers.map(ignoring, vector<std::string_view>{})), "use std::string"));

  const int64_t limit = numbers.count().single();
  const auto stays = numbers.filter([limit](int64_t number) { return number < limit; });
  const auto travels = numbers.filter([](int64_t number, int64_t below) { return number < below; }, limit);
  EXPECT_EQ(stays.collect(), (Numbers{1, 2}));
  EXPECT_TRUE(has(stays.explain(), "captures state"));
  EXPECT_EQ(in_worker(travels, Numbers{1, 2, 3}), (Numbers{1, 2}));
}

}  // namespace
}  // namespace dalang::test
