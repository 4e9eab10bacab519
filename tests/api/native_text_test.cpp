#include <sys/stat.h>

#include <random>
#include <thread>

#include "native_support.h"

namespace dalang::test::on_native {
namespace {

/// The size of the pieces in which files are read.
constexpr size_t kChunk = 256 << 10;

Lines split_lines(const std::string& text) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    if (line.ends_with('\r') && !stream.eof()) line.pop_back();
    lines.push_back(line);
  }
  return lines;
}

class NativeText : public testing::Test {
 protected:
  Lines read(const std::filesystem::path& path) const { return elements_of(context, context.read_text(path)); }
  Lines lines_of(const std::string& text) const { return read(folder.write("text.txt", text)); }
  std::string failure(const std::filesystem::path& path) const {
    return message_of<SourceError>([&] { read(path); });
  }
  std::filesystem::path make_pipe() const {
    EXPECT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
    return folder / "pipe";
  }

  TempFolder folder;
  Context context{native_settings()};
};

TEST_F(NativeText, LineEnds) {
  EXPECT_EQ(lines_of(""), Lines{});
  EXPECT_EQ(lines_of("\n"), Lines{""});
  EXPECT_EQ(lines_of("a"), Lines{"a"});
  EXPECT_EQ(lines_of("a\n\nb\n"), (Lines{"a", "", "b"}));
  EXPECT_EQ(lines_of("a\r\n\r\nb\rc\r\n"), (Lines{"a", "", "b\rc"}));
  EXPECT_EQ(lines_of("\xEF\xBB\xBFone\ntwo"), (Lines{"one", "two"}));
  EXPECT_EQ(lines_of("\xEF\xBB\xBF"), Lines{});
}

TEST_F(NativeText, KeepsAnyBytes) {
  const std::string line("caf\xE9\0!", 6);
  EXPECT_EQ(lines_of(line + "\n"), Lines{line});
}

TEST_F(NativeText, LinesThatEndAroundAChunksBorder) {
  for (size_t length = kChunk - 3; length <= kChunk + 2; ++length) {
    for (const char* rest : {"", "\n", "\r\n", "\nb", "\r\nb\n", "\n\n\n\n\n"}) {
      const std::string text = "first\n" + std::string(length - 6, 'a') + rest;
      EXPECT_TRUE(lines_of(text) == split_lines(text)) << length << " " << testing::PrintToString(rest);
    }
  }
}

TEST_F(NativeText, LinesOfAllLengths) {
  std::mt19937 random(1);
  std::string text;
  for (int line = 0; line < 20'000; ++line) {
    const size_t length = line % 4000 == 7 ? random() % (4 * kChunk) : random() % 100;
    text += std::to_string(line) + std::string(length, 'x') + (random() % 2 == 0 ? "\n" : "\r\n");
  }
  text += std::string(3 * kChunk, 'z');
  EXPECT_TRUE(lines_of("\xEF\xBB\xBF" + text) == split_lines(text));
}

TEST_F(NativeText, FoldersAndGlobsInNameOrder) {
  std::filesystem::create_directories(folder / "logs/c");
  std::filesystem::create_directories(folder / "empty");
  std::filesystem::create_directory_symlink(folder / "logs", folder / "logs/c/up");
  folder.write("logs/b.txt",
               "\xEF\xBB\xBF"
               "b");
  folder.write("logs/a.txt", "a1\na2");
  folder.write("logs/a.log", "");
  folder.write("logs/c/d.txt", "d\n");
  folder.write("logs/_SUCCESS", "no");
  folder.write("logs/.hidden.txt", "no");
  folder.write("[odd].txt", "odd");
  EXPECT_EQ(read(folder / "logs"), (Lines{"a1", "a2", "b", "d"}));
  EXPECT_EQ(read(folder / "logs/*.txt"), (Lines{"a1", "a2", "b"}));
  EXPECT_EQ(read(folder / "l?gs/[cx]/d.txt"), Lines{"d"});
  EXPECT_EQ(read(folder / "logs/**/*.txt"), (Lines{"a1", "a2", "b", "d"}));
  EXPECT_EQ(read(folder / "[odd].txt"), Lines{"odd"});
  EXPECT_EQ(read(folder / "empty"), Lines{});
}

TEST_F(NativeText, SaysWhatIsWrong) {
  folder.write("book.txt", "a");
  EXPECT_TRUE(has(failure(folder / "bok.txt"), "bok.txt\". Did you mean \"book.txt\"?"));
  EXPECT_TRUE(has(failure(folder / "*.csv"), "no file matches"));
  EXPECT_TRUE(has(failure(folder.write("a.gz", "\x1F\x8B\x08")), "a.gz: it is compressed with gzip"));
  EXPECT_TRUE(has(failure(folder.write("wide.txt", "\xFF\xFEx")), "UTF-16"));
}

TEST_F(NativeText, APipe) {
  std::string text;
  for (int line = 0; line < 100'000; ++line) text += std::to_string(line) + "\r\n";
  text += std::string(kChunk, 'z');
  const auto pipe = make_pipe();
  const std::jthread writer([&] { std::ofstream(pipe, std::ios::binary) << "\xEF\xBB\xBF" << text; });
  EXPECT_TRUE(read(pipe) == split_lines(text));
}

TEST_F(NativeText, ADevice) { EXPECT_EQ(read("/dev/null"), Lines{}); }

TEST_F(NativeText, ASilentPipeCanBeCancelled) {
  const auto pipe = make_pipe();
  Lines lines;
  Job job = context.job({context.read_text(pipe).to_vector(lines)});
  std::ofstream silent;
  const std::jthread writer([&] {
    silent.open(pipe);
    job.cancel();
  });
  EXPECT_THROW(job.run(), Cancelled);
}

}  // namespace
}  // namespace dalang::test::on_native
