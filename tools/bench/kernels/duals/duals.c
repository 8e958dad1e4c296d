#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { double value, slope; } Dual;
typedef struct { Dual value, slope; } Dual2;

static Dual add(Dual a, Dual b) { return (Dual){a.value + b.value, a.slope + b.slope}; }
static Dual mul(Dual a, Dual b) { return (Dual){a.value * b.value, a.value * b.slope + a.slope * b.value}; }
static Dual2 add2(Dual2 a, Dual2 b) { return (Dual2){add(a.value, b.value), add(a.slope, b.slope)}; }

static Dual2 mul2(Dual2 a, Dual2 b) {
  return (Dual2){mul(a.value, b.value), add(mul(a.value, b.slope), mul(a.slope, b.value))};
}

static double halley(double c, double at) {
  Dual2 x = {{at, 1}, {1, 0}}, y = x;
  for (int n = 1; n < 5; n++) y = mul2(x, y);
  y = add2(add2(y, x), (Dual2){{-c, 0}, {0, 0}});
  double f0 = y.value.value, f1 = y.value.slope, f2 = y.slope.slope;
  return at - 2 * f0 * f1 / (2 * f1 * f1 - f0 * f2);
}

int main(int argc, char **argv) {
  int64_t n = atol(argv[1]);
  double total = 0;
  for (int64_t i = 1; i <= n; i++) {
    double x = 2;
    for (int step = 0; step < 6; step++) x = halley(i & 63, x);
    total += x;
  }
  printf("%.6f\n", total);
}
