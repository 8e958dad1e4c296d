/* The other side of abi.groat. */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct __attribute__((packed)) packed { char tag; double real; int16_t half; };
struct triple { int64_t first, second; double third; };

int64_t apply(void *handle, int64_t n);
void triple(struct triple *result, int8_t, int16_t, int32_t, int64_t, int64_t, int8_t, bool, float);
int8_t refuse(int64_t index);

int64_t widen(int8_t byte, int16_t half, bool flag) { return byte * 1000 + half + flag; }
int8_t narrow(int64_t wide) { return (int8_t)wide; }
bool is_odd(int64_t wide) { return wide & 1; }
float halve(float x) { return x / 2; }

void show_many(int8_t a, double b, int16_t c, float d, int32_t e, double f, int64_t g, double h, int8_t i, double j,
               int64_t k, double l, int16_t m, double n, int32_t o, double p, bool q, float r, int8_t s, double t) {
  printf("%d %d %d %d %d %d %d %d %d %d\n", a, c, e, (int)g, i, (int)k, m, o, q, s);
  printf("%g %g %g %g %g %g %g %g %g %g\n", b, d, f, h, j, l, n, p, r, t);
}

void reverse(int16_t *halves, int64_t count) {
  for (int64_t i = 0, j = count - 1; i < j; i++, j--) {
    int16_t held = halves[i];
    halves[i] = halves[j], halves[j] = held;
  }
}

void show_bytes(const char *bytes, int64_t count) {
  for (int64_t i = 0; i < count; i++) printf("%d%c", bytes[i], i + 1 < count ? ' ' : '\n');
}

struct packed *packed(void) {
  static struct packed one = {'t', 1.25, 0};
  return &one;
}

void show_packed(struct packed *p) { printf("%c %g %d\n", p->tag, p->real, p->half); }

void sort_with(int32_t *numbers, int64_t count, int (*compare)(const void *, const void *)) {
  qsort(numbers, count, sizeof *numbers, compare);
}

int64_t apply_twice(void *handle, int64_t n) { return apply(handle, apply(handle, n)); }

void drive(void) {
  struct triple result;
  triple(&result, -1, -2, -3, -4, -5, -6, true, 0.5f);
  printf("%d %d %g\n", (int)result.first, (int)result.second, result.third);
  printf("thrown: %d\n", refuse(-1));
  printf("returned: %d\n", refuse(0));
  printf("trapped: %d\n", refuse(1));
}
