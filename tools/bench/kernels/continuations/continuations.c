#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int64_t small_factor(int64_t n) {
  for (int64_t d = 2; d <= 19; d++)
    if (n % d == 0) return d;
  return 1;
}

int main(int argc, char **argv) {
  int64_t last = atol(argv[1]), total = 0, rough = 0;
  for (int64_t n = 2; n <= last; n++) {
    int64_t d = small_factor(n);
    total += d;
    rough += d == 1;
  }
  printf("%ld %ld\n", (long)total, (long)rough);
}
