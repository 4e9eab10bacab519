// Prints the most frequent words of a text: a file, a folder or a glob.
//
//   word_count book.txt 10
//   DALANG_SPARK_REMOTE=sc://HOST:PORT DALANG_PREFER=spark word_count book.txt 10

#include <iostream>
#include <ranges>

#include <dalang/dalang.h>
#include <dalang/worker/serve.h>

// Views spare a copy of each word. dalang copies one only when it must keep it.
constexpr auto split_words = [](const std::string& line, dalang::Emit<std::string_view>& emit) {
  for (const auto word : std::views::split(line, ' ')) {
    if (!word.empty()) emit(std::string_view(word.begin(), word.end()));
  }
};

int main(int argc, char** argv) try {
  // With this, and functions that capture nothing, the job can also run on a cluster.
  dalang::worker::serve_if_worker();
  if (argc != 3) {
    std::cerr << "usage: " << argv[0] << " TEXT HOW_MANY\n";
    return 2;
  }
  const dalang::Context context(dalang::Settings().read_environment());

  const auto most_frequent = context.read_text(argv[1])
                                 .flat_map(split_words)
                                 .map([](std::string_view word) { return std::pair{word, int64_t{1}}; })
                                 .reduce_by_key(std::plus{})
                                 .top_k(std::stoi(argv[2]), [](const auto& entry) { return entry.second; });

  // Nothing has run so far. collect() plans the whole pipeline, and runs it on all cores.
  for (const auto& [word, count] : most_frequent.collect()) std::cout << word << ' ' << count << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
