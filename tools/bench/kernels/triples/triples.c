#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int64_t n = atol(argv[1]), index = 0, total = 0;
  for (int64_t c = 1; c <= n; c++)
    for (int64_t b = 1; b <= c; b++)
      for (int64_t a = 1; a <= b; a++)
        if (a * a + b * b == c * c) total += index++ * (a + b + c);
  printf("%ld\n", (long)total);
}
