#include "dalang/graph.h"

#include <fmt/format.h>

#include <atomic>

#include "context/context_state.h"
#include "dalang/text.h"
#include "program/cache.h"
#include "program/input_order.h"
#include "program/operators.h"
#include "program/steps.h"

namespace dalang {
namespace {

using detail::VertexCode;

struct WiredVertex {
  std::string op;  ///< With `arguments`, if it has no code.
  Arguments arguments;
  VertexCode code;
  Hints hints;
  std::map<size_t, size_t> sources;  ///< The vertex that each connected input reads.
};

bool has_any(const Hints& hints) {
  return !hints.name.empty() || !hints.platforms.empty() || hints.selectivity || hints.cost_ns;
}

uint64_t new_graph_id() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

class Graph::Wiring {
 public:
  explicit Wiring(Context context) : context_(std::move(context)) {}

  uint64_t id() const { return id_; }

  Vertex add(WiredVertex vertex) {
    if (const auto fault = hints_fault(vertex.hints)) throw UsageError(*fault);
    vertices_.push_back(std::move(vertex));
    return {id_, vertices_.size() - 1};
  }

  void connect(size_t from, size_t to, size_t input) {
    require_rows(from);
    WiredVertex& reader = vertices_[to];
    if (reader.code.build) {
      if (const size_t count = reader.code.inputs.size(); input >= count) {
        fail(to, fmt::format("it has no input {}: it has {}, and they count from 0.", input, count));
      }
      const ElementType* wanted = reader.code.inputs[input];
      const ElementType* given = vertices_[from].code.output;
      if (wanted != nullptr && given != nullptr && *wanted != *given) {
        fail(to, fmt::format("its input {} takes elements of {}, but {} gives {}.", input, wanted->name, name(from),
                             given->name));
      }
    }
    if (const auto [found, is_new] = reader.sources.emplace(input, from); !is_new) {
      fail(to, fmt::format("its input {} is connected already, to {}.", input, name(found->second)));
    }
  }

  void require_rows(size_t position) const {
    if (vertices_[position].code.is_sink) fail(position, "it is a sink, so it gives no rows.");
  }

  /// What each vertex gives.
  std::vector<VertexCode::Result> build() const {
    std::vector<std::vector<size_t>> sources;
    while (sources.size() < vertices_.size()) sources.push_back(sources_of(sources.size()));
    const InputOrder sorted = inputs_first(sources);
    if (!sorted.cycle.empty()) {
      fail(sorted.cycle[0], fmt::format("it reads its own rows: {}. To repeat, use a loop inside one vertex.",
                                        cycle_text(sorted.cycle, [&](size_t position) { return name(position); })));
    }
    std::vector<VertexCode::Result> results(vertices_.size());
    for (const size_t position : sorted.order) {
      std::vector<Flow> inputs;
      for (const size_t source : sources[position]) inputs.push_back(std::get<Flow>(results[source]));
      results[position] = vertices_[position].code.build ? call(position, std::move(inputs)) : apply(position, inputs);
    }
    return results;
  }

 private:
  std::string name(size_t position) const {
    const WiredVertex& vertex = vertices_[position];
    if (!vertex.hints.name.empty()) return fmt::format("vertex \"{}\"", printable(vertex.hints.name));
    return fmt::format("vertex {}{}", position + 1, vertex.op.empty() ? "" : " (" + printable(vertex.op) + ")");
  }

  /// For the errors that only planning finds.
  std::string step_id(size_t position) const {
    const std::string& name = vertices_[position].hints.name;
    return name.empty() ? fmt::format("vertex {}", position + 1) : name;
  }

  [[noreturn]] void fail(size_t position, std::string_view problem) const {
    throw UsageError(fmt::format("{}: {}", name(position), problem));
  }

  std::vector<size_t> sources_of(size_t position) const {
    const WiredVertex& vertex = vertices_[position];
    std::vector<size_t> sources;
    for (size_t input = 0; input < std::max(vertex.code.inputs.size(), vertex.sources.size()); ++input) {
      if (!vertex.sources.contains(input)) fail(position, fmt::format("its input {} is not connected.", input));
      sources.push_back(vertex.sources.at(input));
    }
    return sources;
  }

  VertexCode::Result apply(size_t position, const std::vector<Flow>& inputs) const {
    const WiredVertex& vertex = vertices_[position];
    Step step{.op = vertex.op, .arguments = vertex.arguments, .hints = vertex.hints, .id = step_id(position)};
    for (const auto& input : inputs) step.inputs.push_back(input.step);
    if (step.op == "cache") step.cache = std::make_shared<Cache>();
    try {
      check_step(step, context_.state()->plugins);
    } catch (const QueryError& error) {
      fail(position, error.what());
    }
    return Flow{context_.state(), steps::make(std::move(step))};
  }

  VertexCode::Result call(size_t position, std::vector<Flow> inputs) const {
    const WiredVertex& vertex = vertices_[position];
    for (const auto& [input, source] : vertex.sources) {
      const ElementType* type = vertex.code.inputs[input];
      if (type == nullptr || vertices_[source].code.output != nullptr) continue;
      inputs[input] = steps::add(
          {.op = "cast", .type = type, .id = fmt::format("input {} of {}", input, step_id(position))}, {inputs[input]});
    }
    VertexCode::Result result;
    try {
      result = vertex.code.build(inputs);
    } catch (const UsageError& error) {
      fail(position, error.what());
    }
    const Flow& rows = vertex.code.is_sink ? std::get<Sink>(result).rows : std::get<Flow>(result);
    if (rows.context != context_.state()) fail(position, "its rows belong to another context.");
    // Hints copy a step, and so would unshare the input of a vertex that adds no operator.
    const bool is_own = std::ranges::find(inputs, rows.step, &Flow::step) == inputs.end();
    if (vertex.code.is_sink || !is_own || !has_any(vertex.hints)) return result;
    return steps::hint(rows, vertex.hints);
  }

  const uint64_t id_ = new_graph_id();
  Context context_;
  std::vector<WiredVertex> vertices_;
};

Graph::Graph(Context context) : wiring_(std::make_unique<Wiring>(std::move(context))) {}
Graph::Graph(Graph&& other) noexcept = default;
Graph& Graph::operator=(Graph&& other) noexcept = default;
Graph::~Graph() = default;

Graph::Vertex Graph::add(std::string op, Arguments arguments, Hints hints) {
  return wiring_->add({.op = std::move(op), .arguments = std::move(arguments), .hints = std::move(hints)});
}

Graph::Vertex Graph::add_code(VertexCode code, Hints hints) {
  return wiring_->add({.code = std::move(code), .hints = std::move(hints)});
}

size_t Graph::position_of(Vertex vertex) const {
  if (vertex.graph_ != wiring_->id()) throw UsageError("a vertex belongs to another graph");
  return vertex.position_;
}

void Graph::connect(Vertex from, Vertex to, size_t input) {
  wiring_->connect(position_of(from), position_of(to), input);
}

std::vector<Sink> Graph::sinks() const {
  std::vector<Sink> sinks;
  for (auto& result : wiring_->build()) {
    if (auto* sink = std::get_if<Sink>(&result)) sinks.push_back(std::move(*sink));
  }
  if (sinks.empty()) throw UsageError("the graph has no sink. Add a vertex whose function returns one.");
  return sinks;
}

Table Graph::table(Vertex vertex) const {
  const size_t position = position_of(vertex);
  wiring_->require_rows(position);
  return Table(std::get<Flow>(wiring_->build()[position]));
}

}  // namespace dalang
