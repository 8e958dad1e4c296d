#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Node { struct Node *left; int64_t x; struct Node *right; } Node;
typedef struct { int64_t count, least; double total; } Summary;

static Node *build(int64_t lo, int64_t hi) {
  if (lo > hi) return NULL;
  int64_t mid = (lo + hi) / 2;
  Node *node = malloc(sizeof *node);
  *node = (Node){build(lo, mid - 1), mid, build(mid + 1, hi)};
  return node;
}

static void gather(const Node *node, int64_t round, Summary *s) {
  if (!node) return;
  gather(node->left, round, s);
  int64_t key = node->x * round & 1023;
  s->count++;
  s->total += key;
  if ((key & 3) == 1 && (s->least < 0 || key < s->least)) s->least = key;
  gather(node->right, round, s);
}

int main(int argc, char **argv) {
  Node *tree = build(1, 300);
  double checksum = 0;
  for (int64_t round = 1, n = atol(argv[1]); round <= n; round++) {
    Summary s = {0, -1, 0};
    gather(tree, round, &s);
    checksum = checksum + s.total / s.count + s.least;
  }
  printf("%.3f\n", checksum);
}
