#include "../numbers.h"

int main(int argc, char **argv) {
  int64_t n = atol(argv[1]), i = 0;
  Value sum = integer(INT64_MAX - n * n / 8 * 3);
  for (; i < n; i++) sum = plus(sum, integer(i));
  show(integer(i));
  show(sum);
}
