// One of many units of a large program, each with its own copies of much inlined library code.
// Built once for each UNIT, and once with no UNIT for main, which runs them for argv[1] seconds.
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <regex>
#include <string>
#include <unordered_map>
#include <vector>

using Job = size_t (*)();
std::vector<Job> &jobs();

#ifdef UNIT
namespace {

struct Word {
  std::string text;
  bool operator<(const Word &other) const { return text < other.text; }
};

struct Traits : std::regex_traits<char> {};

size_t buildIndex() {
  static const std::basic_regex<char, Traits> pattern("[0-9]*" + std::to_string(UNIT) + "[0-9]+");
  std::map<Word, std::vector<int>> places;
  std::unordered_map<int, Word> words;
  for (int i = 0; i < 400; i++) {
    Word word{std::to_string(i * 7919 % 1009)};
    if (!std::regex_match(word.text, pattern)) places[word].push_back(i);
    words.emplace(i, word);
  }
  std::vector<Word> sorted;
  for (const auto &entry : words) sorted.push_back(entry.second);
  std::stable_sort(sorted.begin(), sorted.end());
  return places.size() + sorted.front().text.size();
}

const bool registered = (jobs().push_back(buildIndex), true);

}  // namespace
#else
std::vector<Job> &jobs() {
  static std::vector<Job> all;
  return all;
}

int main(int, char **argv) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(std::atoi(argv[1]));
  size_t total = 0;
  while (std::chrono::steady_clock::now() < deadline) {
    for (Job job : jobs()) total += job();
  }
  return total == 0;
}
#endif
