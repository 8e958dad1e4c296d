/* A collector that never collects, and has room for 5000 objects. */

#include <stdio.h>
#include <stdlib.h>

static int objects, roots;

void *groat_gc_allocate(size_t bytes) { return objects < 5000 ? (objects++, malloc(bytes)) : NULL; }
void *groat_gc_allocate_plain(size_t bytes) { return groat_gc_allocate(bytes); }
void groat_gc_add_roots(void *start, void *end) { roots += start < end; }

void groat_gc_run(void (*run)(void *), void *argument, void *stack_top) {
  run(argument);
  printf("%d objects, %s roots\n", objects, roots && stack_top ? "with" : "without");
}
