// Fits a logistic regression by stochastic gradient descent, and prints its weights. The CSV file has the columns x, y
// and label, which is 0 or 1.

#include <cmath>
#include <iostream>

#include <dalang/dalang.h>
#include <dalang/worker/serve.h>

constexpr double kRate = 4;
constexpr double kTolerance = 1e-4;
constexpr int64_t kMaxIterations = 300;

struct Example {
  double x;
  double y;
  double label;
};

struct Weights {
  double bias;
  double x;
  double y;

  Weights operator+(const Weights& other) const { return {bias + other.bias, x + other.x, y + other.y}; }
  Weights operator*(double factor) const { return {bias * factor, x * factor, y * factor}; }
  double length() const { return std::hypot(bias, x, y); }
};

constexpr auto gradient = [](const Example& example, const Weights& weights) {
  const auto& [bias, x, y] = weights;
  const double probability = 1 / (1 + std::exp(-(bias + x * example.x + y * example.y)));
  return Weights{1, example.x, example.y} * (probability - example.label);
};

// Steps shrink as the iterations go by, so that the batches' noise dies down.
constexpr auto step_against = [](const Weights& sum, int64_t count, int64_t iteration) {
  return sum * (-kRate / count / std::sqrt(iteration + 1));
};

int main(int argc, char** argv) try {
  // With this, and functions that capture nothing, the job can also run on a cluster.
  dalang::worker::serve_if_worker();
  if (argc != 3 && argc != 4) {
    std::cerr << "usage: " << argv[0] << " EXAMPLES.csv BATCH_SIZE [MAX_ITERATIONS]\n";
    return 2;
  }
  using dalang::broadcast_one;
  const dalang::Context context(dalang::Settings().read_environment());
  // A seed draws the same batches in each run only from elements that have an order, and a table has none.
  const auto examples = context.read_csv(argv[1]).as<Example>().sort();
  const auto method = dalang::Sample::fixed(std::stoi(argv[2]));
  const int64_t most = argc == 4 ? std::stoi(argv[3]) : kMaxIterations;

  // The body gives the next weights, and the step for the condition to judge. Each iteration draws a new batch.
  const auto descend = [&](const dalang::Dataset<Weights>& weights, const dalang::Dataset<int64_t>& iteration) {
    const auto batch = examples.sample(method, /*seed=*/1);
    const auto step = batch.map(gradient, broadcast_one(weights))
                          .reduce(std::plus{})
                          .map(step_against, broadcast_one(batch.count()), broadcast_one(iteration));
    return std::pair{weights.union_all(step).reduce(std::plus{}), step};
  };
  const auto still_moving = [](const std::vector<Weights>& step) { return step.at(0).length() > kTolerance; };

  const Weights fitted = context.collection({Weights{}}).do_while(descend, still_moving, most).single();
  std::cout << "bias " << fitted.bias << "\nx " << fitted.x << "\ny " << fitted.y << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
