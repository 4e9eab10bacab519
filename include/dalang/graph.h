// A program that is wired operator by operator, in any order, and not as a chain of calls.
//
//   dalang::Graph graph(context);
//   auto lines = graph.add("read_text", {{"path", "book.txt"}});
//   auto words = graph.add([](const dalang::Dataset<std::string>& in) { return in.flat_map(words_of); });
//   auto out = graph.add([](const dalang::Table& in) { return in.to_file("words.csv"); });
//   graph.connect(lines, words);
//   graph.connect(words, out);
//   context.job(graph.sinks()).run();
#pragma once

#include "dalang/dataset.h"

namespace DALANG_API dalang {
namespace detail {

/// A graph's vertex that C++ code describes, with its types erased. A null type is that of a table.
struct VertexCode {
  using Result = std::variant<Flow, Sink>;

  std::vector<const ElementType*> inputs;
  const ElementType* output = nullptr;
  bool is_sink = false;
  std::function<Result(const std::vector<Flow>& inputs)> build;
};

template <class View>
const ElementType* element_type_of() {
  if constexpr (requires { typename View::value_type; }) {
    return &element_type<typename View::value_type>();
  } else {
    return nullptr;
  }
}

template <class View>
concept RowsView = std::derived_from<std::remove_cvref_t<View>, Rows>;

template <class Result, class... Inputs>
VertexCode vertex_code(std::function<Result(Inputs...)> function) {
  constexpr bool kIsSink = std::is_same_v<std::remove_cvref_t<Result>, Sink>;
  VertexCode code;
  if constexpr (!(RowsView<Inputs> && ...) || !(kIsSink || RowsView<Result>)) {
    static_assert(sizeof(function) == 0,
                  "dalang: a vertex takes tables or datasets, and returns one of them or a sink");
  } else {
    code.inputs = {element_type_of<std::remove_cvref_t<Inputs>>()...};
    code.output = element_type_of<std::remove_cvref_t<Result>>();
    code.is_sink = kIsSink;
    code.build = [function = std::move(function)](const std::vector<Flow>& flows) -> VertexCode::Result {
      auto result = [&]<size_t... I>(std::index_sequence<I...>) {
        [[maybe_unused]] std::tuple<std::remove_cvref_t<Inputs>...> views{std::remove_cvref_t<Inputs>(flows[I])...};
        return function(std::forward<Inputs>(std::get<I>(views))...);
      }(std::index_sequence_for<Inputs...>{});
      if constexpr (kIsSink) {
        return result;
      } else {
        return result.flow();
      }
    };
  }
  return code;
}

}  // namespace detail

/// Vertices, and the connections from each one's rows to any number of inputs. One thread changes it at a time.
///
/// Errors are UsageError, and call a vertex by the name in its hints, or else by its number, from 1. Other hints apply
/// to the vertex's last operator, if it adds any.
class Graph {
 public:
  /// A handle, for the graph that gave it.
  class Vertex {
    friend class Graph;
    Vertex(uint64_t graph, size_t position) : graph_(graph), position_(position) {}

    uint64_t graph_;
    size_t position_;
  };

  explicit Graph(Context context);
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  /// An operator by its name in docs/plans.md, or a plugin's. It gives a table.
  Vertex add(std::string op, Arguments arguments = {}, Hints hints = {});
  /// A table or a dataset that is built already. It has no inputs.
  template <detail::RowsView View>
  Vertex add(View rows, Hints hints = {}) {
    return add([rows = std::move(rows)] { return rows; }, std::move(hints));
  }
  /// A function with a Table or a Dataset<T> for each input, which returns a table, a dataset or a Sink. A loop is a
  /// vertex that calls Dataset::repeat() or the like. A Dataset<T> takes a table as Table::as() does, or a dataset of
  /// T.
  template <class F>
    requires(!std::convertible_to<F, std::string_view> && !detail::RowsView<F>)
  Vertex add(F function, Hints hints = {}) {
    if constexpr (requires { std::function{function}; }) {
      return add_code(detail::vertex_code(std::function{std::move(function)}), std::move(hints));
    } else {
      static_assert(sizeof(F) == 0, "dalang: a vertex's function must be copyable, and name its parameters' types");
    }
  }

  /// Gives the rows of `from` to an input of `to`. Inputs count from 0, and each takes one connection.
  void connect(Vertex from, Vertex to, size_t input = 0);

  /// Each of these checks the whole graph, and calls each vertex's function once.
  /// The sinks, in the order in which they were added, for Context::job() or plan_json().
  std::vector<Sink> sinks() const;
  /// A vertex's rows, to go on from with a chain of calls.
  Table table(Vertex vertex) const;

 private:
  class Wiring;

  Vertex add_code(detail::VertexCode code, Hints hints);
  size_t position_of(Vertex vertex) const;

  std::unique_ptr<Wiring> wiring_;
};

}  // namespace DALANG_API dalang
