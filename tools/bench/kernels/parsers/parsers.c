#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Each parser gives the position after what it read, or NULL. */
static const char *sum(const char *s, int64_t *value);

static const char *atom(const char *s, int64_t *value) {
  if (*s == '(') return (s = sum(s + 1, value)) && *s == ')' ? s + 1 : NULL;
  if (*s < '0' || *s > '9') return NULL;
  for (*value = 0; *s >= '0' && *s <= '9'; s++) *value = 10 * *value + (*s - '0');
  return s;
}

static const char *product(const char *s, int64_t *value) {
  int64_t factor;
  s = atom(s, value);
  for (const char *next; s && *s == '*' && (next = atom(s + 1, &factor)); s = next) *value *= factor;
  return s;
}

static const char *sum(const char *s, int64_t *value) {
  int64_t term;
  s = product(s, value);
  for (const char *next; s && *s == '+' && (next = product(s + 1, &term)); s = next) *value += term;
  return s;
}

int main(int argc, char **argv) {
  const char *text = "12+(345*6+78)*9+((1+2)*(30+4)+5)*67*(8+90)";
  int64_t n = atol(argv[1]), total = 0, value;
  for (int64_t i = 1; i <= n; i++) {
    const char *stop = sum(text + (i & 15), &value);
    total += stop ? value + (stop - text) : -1;
  }
  printf("%ld\n", (long)total);
}
