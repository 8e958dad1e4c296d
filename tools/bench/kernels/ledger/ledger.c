#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int64_t n = atol(argv[1]), balance = 0, accepted = 0;
  for (int64_t i = 1; i <= n; i++) {
    int64_t amount = i * 37 & 127, left = balance - amount - 2;
    if (amount > 100) balance += 1;
    else if (left < 0) balance += 5 * -left;
    else balance = left, accepted++;
  }
  printf("%ld %ld\n", (long)balance, (long)accepted);
}
