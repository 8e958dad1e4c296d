#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int64_t n = atol(argv[1]), hash = 0;
  for (int64_t i = 0; i < n; i++)
    if ((i * i & 6) == 0) hash = (hash * 5 + i * i) & 0xFFFFFFF;
  printf("%ld\n", (long)hash);
}
