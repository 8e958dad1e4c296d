#include "../numbers.h"

int main(int argc, char **argv) {
  int64_t n = atol(argv[1]);
  unsigned char program[256], *end = program, *mark = program;
  for (int byte; (byte = getchar()) != EOF;)
    if (byte != ' ' && byte != '\n') *end++ = byte;
  Value stack[64], *top = stack, variables[4] = {0};
  for (unsigned char *at = program; at < end;) {
    int op = *at++;
    switch (op) {
      case 'a' ... 'd': *top++ = variables[op - 'a']; break;
      case 'A' ... 'D': variables[op - 'A'] = *--top; break;
      case '+': top--, top[-1] = plus(top[-1], *top); break;
      case '*': top--, top[-1] = times(top[-1], *top); break;
      case '/': top--, top[-1] = real(to_float(top[-1]) / to_float(*top)); break;
      case '<': top--, top[-1] = (Value){BOOL, .i = less(top[-1], *top)}; break;
      case '[': mark = at; break;
      case ']':
        if ((--top)->tag != BOOL) abort();
        if (top->i) at = mark;
        break;
      case '.': show(*--top); break;
      case 'n': *top++ = integer(n); break;
      default: *top++ = integer(op - '0');
    }
  }
}
