// The jobs as a user of dalang would write them. harness.h gives the command line. Building and planning each job is
// inside the clock.

#include <dalang/dalang.h>
#include <dalang/worker/serve.h>

#include "harness.h"

namespace bench {

struct PointSum {
  double x;
  double y;
  int64_t count;

  PointSum operator+(const PointSum& other) const { return {x + other.x, y + other.y, count + other.count}; }
};

namespace {

using dalang::broadcast;
using dalang::broadcast_one;
using dalang::Context;
using dalang::Dataset;

Dataset<WordCounts::value_type> count_words(const Context& context, const std::string& path) {
  return context.read_text(path)
      .flat_map([](const std::string& line, dalang::Emit<std::string_view>& emit) { for_each_word(line, emit); })
      .map([](std::string_view word) { return std::pair{word, int64_t{1}}; })
      .reduce_by_key(std::plus{});
}

Dataset<Point> k_means(const Dataset<Point>& points, const Dataset<Point>& initial, int64_t iterations) {
  const auto assign = [](const Point& point, const std::vector<Point>& centroids) {
    return std::pair{static_cast<int64_t>(nearest(point, centroids)), PointSum{point.x, point.y, 1}};
  };
  const auto move = [](const std::pair<int64_t, Point>& centroid,
                       const std::vector<std::pair<int64_t, PointSum>>& sums) {
    for (const auto& [cluster, sum] : sums) {
      if (cluster == centroid.first) return Point{sum.x / sum.count, sum.y / sum.count};
    }
    return centroid.second;
  };
  const auto iterate = [&](const Dataset<Point>& centroids) {
    const auto sums = points.map(assign, broadcast(centroids)).reduce_by_key(std::plus{});
    return centroids.zip_with_id().map(move, broadcast(sums));
  };
  return initial.repeat(iterations, iterate);
}

Dataset<Features> sgd(const Context& context, const Dataset<LabelledPoint>& points, int64_t sample, int64_t iterations,
                      double rate) {
  const auto gradient_at = [](const LabelledPoint& point, const Features& weights) { return gradient(weights, point); };
  const auto step = [](const Features& sum, const Features& weights, int64_t iteration, int64_t size, double speed) {
    return descend(weights, scale(sum, 1.0 / size), speed, iteration);
  };
  const auto iterate = [&](const Dataset<Features>& weights, const Dataset<int64_t>& iteration) {
    return points.sample(dalang::Sample::fixed(sample), /*seed=*/1)
        .map(gradient_at, broadcast_one(weights))
        .reduce([](const Features& a, const Features& b) { return add(a, b); })
        .map(step, broadcast_one(weights), broadcast_one(iteration), sample, rate);
  };
  return context.collection({Features{}}).repeat(iterations, iterate);
}

Dataset<int64_t> count_up(const Context& context, const std::string& loop, int64_t iterations) {
  const auto zero = context.collection({int64_t{0}});
  const auto increment = [](const Dataset<int64_t>& value) { return value.map([](int64_t n) { return n + 1; }); };
  const auto unfinished = [](const std::vector<int64_t>& value, int64_t end) { return value[0] < end; };
  if (loop == "repeat") return zero.repeat(iterations, increment);
  if (loop == "do_while") return zero.do_while(increment, unfinished, std::nullopt, iterations);
  throw std::invalid_argument("unknown loop " + loop);
}

template <class Record>
auto load_shared(const Arguments& arguments) {
  return std::make_shared<const std::vector<Record>>(load<Record>(arguments.text("input")));
}

Context make_context() { return Context(dalang::Settings().read_environment()); }

/// Times building a dataset and collecting it.
template <class Build, class Describe>
void time_jobs(const Arguments& arguments, Build build, Describe describe) {
  std::optional<dalang::Job> job;
  const auto run = [&] {
    const auto dataset = build();
    std::vector<typename decltype(dataset)::value_type> elements;
    job.emplace(dataset.to_vector(elements).job()).run();
    return elements;
  };
  time_runs(arguments, run, describe, [&](nlohmann::json& line) {
    line["stats"] = nlohmann::json::parse(dalang::stats_json(job->report()));
    job.reset();
  });
}

void run_word_count(const Arguments& arguments) {
  const Context context = make_context();
  time_jobs(arguments, [&] { return count_words(context, arguments.text("input")); }, word_count_answer);
}

void run_k_means(const Arguments& arguments) {
  const Context context = make_context();
  const auto points = load_shared<Point>(arguments);
  const auto job = [&] {
    const auto initial = context.collection(initial_centroids(*points, arguments.count("clusters")));
    return k_means(context.collection(points), initial, arguments.count("iterations"));
  };
  time_jobs(arguments, job, k_means_answer);
}

void run_sgd(const Arguments& arguments) {
  const Context context = make_context();
  const auto points = load_shared<LabelledPoint>(arguments);
  const auto job = [&] {
    return sgd(context, context.collection(points), arguments.count("sample"), arguments.count("iterations"),
               arguments.number("rate"));
  };
  time_jobs(arguments, job, [&](const std::vector<Features>& weights) { return sgd_answer(weights.at(0), *points); });
}

void run_empty_loop(const Arguments& arguments) {
  const Context context = make_context();
  const auto job = [&] { return count_up(context, arguments.text("loop"), arguments.count("iterations")); };
  time_jobs(arguments, job, [](const std::vector<int64_t>& value) { return nlohmann::json{{"value", value.at(0)}}; });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  dalang::worker::serve_if_worker();
  using namespace bench;
  return dispatch(
      argc, argv,
      {{"word-count", run_word_count}, {"k-means", run_k_means}, {"sgd", run_sgd}, {"empty-loop", run_empty_loop}});
}
