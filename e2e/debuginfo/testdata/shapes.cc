// Optimised C++ with each way of naming and inlining that debug data has to describe.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "shapes.h"

namespace {
struct Mixer {
  unsigned state;
  __attribute__((always_inline)) unsigned stir(unsigned x) { return state = state * 2654435761u + (x >> 3); }
};
}  // namespace

__attribute__((noinline)) static unsigned helper(unsigned x) { return x * x + (unsigned)rand(); }

__attribute__((always_inline)) static inline unsigned fold(unsigned x) { return x % 1009 + (unsigned)rand(); }

namespace geometry {
struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
};
template <int Sides>
struct Polygon : Shape {
  double edge;
  explicit Polygon(double e) : edge(e) {
    if (e < 0) throw std::invalid_argument("edge " + std::to_string(e));
  }
  double area() const override { return Sides * edge * edge / 4; }
};
}  // namespace geometry

// Nothing calls this, so a linker may drop its code and keep its debug data.
std::string unused(const std::map<std::string, std::vector<int>> &m) {
  std::ostringstream out;
  for (auto entry : m) {
    std::stable_sort(entry.second.begin(), entry.second.end());
    out << entry.first << entry.second.size();
  }
  return out.str();
}

// Taking their addresses keeps copies that are not inlined.
unsigned (*volatile keep[])(unsigned) = {scramble, fold};
unsigned (Mixer::*volatile keepMember)(unsigned) = &Mixer::stir;

int main(int argc, char **argv) {
  Mixer mixer{(unsigned)strlen(argv[0])};
  std::vector<std::unique_ptr<geometry::Shape>> shapes;
  std::unordered_map<std::string, double> areas;
  std::vector<unsigned> numbers;
  for (int i = 0; i < argc * 100; i++) {
    numbers.push_back(mixer.stir(scramble(i)) + helper(i) + fold(i) + keep[i & 1](i) + (mixer.*keepMember)(i));
    if (i % 2) shapes.push_back(std::make_unique<geometry::Polygon<3>>(i));
    else shapes.push_back(std::make_unique<geometry::Polygon<5>>(i));
    areas[std::to_string(i % 7)] += shapes.back()->area();
  }
  std::sort(numbers.begin(), numbers.end(), [&](unsigned a, unsigned b) { return (a ^ argc) < (b ^ argc); });
  std::function<unsigned(unsigned)> last = [&](unsigned x) { return tally(numbers) + x; };
  printf("%u %zu\n", last(argc), areas.size());
}
