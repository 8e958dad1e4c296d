/* A frontend's runtime that uses Boehm's collector itself, and holds an object only on its own stack. */

#include <gc.h>
#include <stdio.h>

#include "churn.h"

static void *link_to_mine;

int main(void) {
  GC_INIT();
  char *volatile mine = GC_malloc_atomic(16);
  link_to_mine = (void *)GC_HIDE_POINTER(mine);
  GC_general_register_disappearing_link(&link_to_mine, mine);
  int total = (int)churn();
  GC_gcollect();
  printf("%d %s %s\n", total, link_to_mine && mine ? "kept" : "lost", GC_get_heap_size() < 20 << 20 ? "small" : "large");
  return 0;
}
