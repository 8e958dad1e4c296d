#include "../numbers.h"

static Value evolve(Value value, int64_t seed) {
  switch (value.tag) {
    case INT: return plus(value, less(value, integer(40)) ? integer(1) : real(0.5));
    case FLOAT: return less(value, integer(1)) ? (Value){TEXT, .text = "faded"} : times(value, real(0.875));
    case TEXT: return (Value){NIL};
    default: return integer(seed);
  }
}

int main(int argc, char **argv) {
  Value values[1000], sum = integer(0);
  for (int64_t at = 0; at < 1000; at++) values[at] = (Value){NIL};
  for (int64_t round = 0, rounds = atol(argv[1]); round < rounds; round++)
    for (int64_t at = 0; at < 1000; at++) {
      Value new = values[at] = evolve(values[at], at / 32);
      if (new.tag == INT || new.tag == FLOAT) sum = plus(sum, new);
    }
  show(sum);
}
