/* What numbers.groat does, as a C programmer would write it. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { enum { INT, FLOAT, BOOL, NIL, TEXT } tag; union { int64_t i; double f; const char *text; }; } Value;

static inline Value integer(int64_t i) { return (Value){INT, .i = i}; }
static inline Value real(double f) { return (Value){FLOAT, .f = f}; }

static inline double to_float(Value v) {
  if (v.tag == INT) return (double)v.i;
  if (v.tag != FLOAT) abort();
  return v.f;
}

static inline Value plus(Value a, Value b) {
  int64_t k;
  if (a.tag == INT && b.tag == INT && !__builtin_add_overflow(a.i, b.i, &k)) return integer(k);
  return real(to_float(a) + to_float(b));
}

static inline Value times(Value a, Value b) {
  int64_t k;
  if (a.tag == INT && b.tag == INT && !__builtin_mul_overflow(a.i, b.i, &k)) return integer(k);
  return real(to_float(a) * to_float(b));
}

static inline int less(Value a, Value b) { return a.tag == INT && b.tag == INT ? a.i < b.i : to_float(a) < to_float(b); }

static inline void show(Value v) { v.tag == INT ? printf("%ld\n", (long)v.i) : printf("%.15e\n", to_float(v)); }
