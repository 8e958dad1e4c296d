#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int64_t seed = 1, i = 0;
  double mean = 0, peak = 0, total = 0;
  for (int64_t n = atol(argv[1]); n > 0; n--) {
    do i++;
    while ((i & 7) == 0);
    mean = 0.75 * mean + 0.25 * ((double)(i & 15) * (seed >> 16));
    seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF;
    peak = peak >= mean ? peak : mean;
    total += mean;
  }
  printf("%.3f %.3f\n", peak, total);
}
