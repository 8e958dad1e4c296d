#include "../numbers.h"

__attribute__((noinline)) static void bump(Value *slots, int64_t at) { slots[at] = plus(slots[at], integer(1)); }

int main(int argc, char **argv) {
  int64_t n = atol(argv[1]), at = n & 3;
  Value slots[] = {{NIL}, {TEXT, .text = "text"}, real(0.5), real(1.5)};
  slots[at] = integer(0xfffffff - n / 2);
  for (int64_t i = 0; i < n; i++) bump(slots, at);
  show(slots[at]);
}
