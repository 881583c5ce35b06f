// Likely mistakes. The first error at each marked line must contain the marked text, and no other
// line may have one; see check.cmake.
#include <weft/tensor.hpp>

using namespace weft;
using Floats = Tensor<float>;

void missing_headers(const Floats& x) {
  matmul(x, x);                         // error: #include <weft/linalg.hpp>
  x.matmul(x * 2);                      // error: #include <weft/linalg.hpp>
  einsum("ij,jk", x, x);                // error: #include <weft/linalg.hpp>
  randn<double>({2, 3});                // error: #include <weft/random.hpp>
  randint(0, 6, {3});                   // error: #include <weft/random.hpp>
  grad([](auto a) { return sum(a); });  // error: #include <weft/autodiff.hpp>
  conv2d(x, x);                         // error: #include <weft/nn.hpp>
  load_npy<float>("x.npy");             // error: #include <weft/npy.hpp>
  Var<float> w(x);  // GNU: incomplete type // Clang: #include <weft/autodiff.hpp>
}

void writes_to_expressions(const Floats& x) {
  auto y = x * 2;
  y = y + 1;  // error: declare it as a Tensor
  y = x * 3;  // error: declare it as a Tensor
  y += x;     // error: declare it as a Tensor
  y[0] = 1;   // error: declare it as a Tensor
}

void conditions_and_numbers(const Floats& x, const Fixed<float, 3>& p) {
  if (sum(x) > 0) return;        // error: x.item()
  if (any(x > 0)) return;        // error: any(x).item()
  if (p == p) return;            // error: all(x).item()
  static_cast<double>(mean(x));  // error: x.item()
  float total = sum(x);          // GNU: cannot convert // Clang: x.item()
}

void containers(Floats& x, View<float> a, View<float> b, Tensor<int>& counts) {
  a = b;              // error: a.copy_(b)
  a = b[0];           // error: a.copy_(b)
  x = 0;              // error: x.fill_(v)
  Tensor<int> n = x;  // error: cast<T>(x)
  counts += 0.5;      // error: cast<T>(x)
  x[tensor({0, 2})];  // error: tensor<int>({...})
}

void lists_of_several_types(const Floats& x) {
  stack({sin(x), cos(x)});         // error: std::tuple{a, b * 2}
  cat({x, x * 2}, 1);              // error: std::tuple{a, b * 2}
  cat({x, x, x * 2}, {.dim = 1});  // error: std::tuple{a, b * 2}
  hstack({x, -x});                 // error: std::tuple{a, b * 2}
  meshgrid({x, -x});               // error: std::tuple{a, b * 2}
}

void fixed_shapes(Fixed<float, 3> p, Fixed<float, 4> q, Fixed<float, 3, 3> m) {
  p + q;         // error: must be equal or hold a 1
  p = q;         // error: slice_c
  matmul(m, q);  // error: as many columns
  dot(p, q);     // error: as many columns
}

void options(const Floats& x) {
  sum(x, {.axis = 0});                   // error: are dim, keepdim and correction
  amax(x, {.axis = {0, 1}});             // error: are dim, keepdim and correction
  x.mean({.dim = 0, .keepdims = true});  // error: are dim, keepdim and correction
  x.var({.ddof = 0});                    // error: are dim, keepdim and correction
  cat({x, x}, {.axis = 1});              // error: are dim, keepdim and correction
  sum(x, {.dimm = 0});                   // error: no matching function
  flip(x, {.dimm = 0});                  // error: no matching function
  softmax(x, {.dimm = 0});               // error: no matching function
}

// The advice leaves valid code, and what concepts see, as they were.
template <class X>
concept Multiplies = requires(X x) { matmul(x, x); };
static_assert(Multiplies<Fixed<float, 2, 2>> && !Multiplies<Floats>);
static_assert(!std::is_constructible_v<float, Floats> && !std::is_assignable_v<Floats&, int>);
static_assert(std::is_trivially_copyable_v<View<float>>);

void draw(float);
void draw(View<const float>);
int randn(int);

void valid(const Floats& x, Fixed<float, 3> p, View<float> a, View<float> b) {
  draw(sum(x));
  if (any(p > 0) || sum(p)) draw(sum(p).item());
  a[0] = b;
  a = b * 2;
  x[0] = randn(3);
}

#include <weft/autodiff.hpp>
#include <weft/random.hpp>

void headers_no_longer_missing() {
  grad([](auto a) { return sum(a); })(randn<double>({2, 3}));
}

double parabola(double x) { return x * x; }

void concrete_functions(const Floats& x) {
  grad([](Floats a) { return sum(a); })(x);          // error: declare its parameters as auto
  grad([](const Var<float>& a) { return sum(a); });  // error: declare its parameters as auto
  value_and_grad(parabola)(2.0);                     // error: declare its parameters as auto
  jvp([](const Floats& a) { return a * a; }, x, x);  // error: declare its parameters as auto
  vmap<Fixed<float>>([](float a) { return a; });     // error: declare its parameters as auto
  map([](float a) { return a; }, x);                 // error: needs a generic lambda
}

void plain_containers(Floats& x, View<float> v, const Var<float>& w) {
  Tensor y = w * 2;  // error: keep it in a Var or in auto, or say detach(x)
  x = w;             // error: detach(x)
  x[0] = w;          // error: detach(x)
  x -= 0.1 * w;      // error: detach(x)
  v = w;             // error: detach(x)
}

auto loop_on_a_number = [](auto a) {
  a = a * a;  // error: grad(taped(f))
  a += 1;     // error: grad(taped(f))
  return a;
};
const double slope = grad(loop_on_a_number)(2.0);

// No derivative could reach what these functions capture.
void captures(const Floats& x, const Var<float>& w) {
  const auto times_w = [&](auto a) { return sum(a * w); };
  const auto identity = [](auto g, auto /*y*/, auto /*a*/) { return g; };
  checkpoint([&](auto /*a*/) { return w * 2; }, w);  // error: captures a
  custom_vjp(times_w, identity)(w);                  // error: captures a
  grad([&](auto a) { return sum(a * w); })(x);       // error: captures a
  const auto mapped = [&](auto k) { return vmap<Fixed<float>>([&](auto a) { return a * k; })(x); };
  grad([&](auto k) { return sum(mapped(k)); })(2.0F);  // error: captures a
}

using Vec = Fixed<float, 3>;
auto run_time_dimension = [](auto v) { return sum(v, 0); };
auto branch = [](auto v) {
  if (v[0] > 0) v = -v;  // error: choose with where()
  if (v(0) > 0) v = -v;  // error: choose with where()
  return v;
};

void under_vmap(const Floats& x, const Var<float>& w, const Tensor<int>& counts) {
  const auto same = [](auto v) { return v; };
  vmap<Vec>(run_time_dimension)(x);   // error: say dim_c or slice_c
  vmap<Vec>(branch)(x);               // error: choose with where()
  vmap_into<Vec>(x, same, w);         // error: assign the results of vmap()
  map_into(w, same, x);               // error: assign the results of map()
  map_into(std::tie(x, x), same, x);  // error: one destination for each result
  map_into(counts, same, x);          // error: cast<T>(x)
}

// A host's own functions keep their calls.
int whole(double);
int taped(const std::string&);
int blockwise(long);
int indexed(const Floats&, int);
const int own_calls = whole(1) + taped("text") + blockwise(1) + indexed(Floats(), 1);
int cat(const std::vector<Floats>&, long);
int vstack(std::vector<Floats>);
int own_lists(const Floats& x) { return cat({x, x * 2}, 1) + vstack({x, -x}); }
