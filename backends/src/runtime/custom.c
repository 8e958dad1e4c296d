/* A collector that is not Groat's own, by way of four functions that know nothing of the runtime. */

#include "system.h"

/* Uninitialized memory, aligned to 8 bytes, or null. Any address within it keeps it alive. */
void *groat_gc_allocate(size_t bytes);
/* The same, for an object that holds no pointers. */
void *groat_gc_allocate_plain(size_t bytes);
/* Makes this memory a root for good. */
void groat_gc_add_roots(void *start, void *end);
/* Calls `run(argument)`, which moves to a stack of its own that grows down from `stack_top`. */
void groat_gc_run(void (*run)(void *), void *argument, void *stack_top);

GROAT_API ptr groat_allocate(void *rt, u64 bytes, i32 kind) {
  groat_before_extern(rt);
  ptr object = kind == GROAT_PLAIN ? groat_gc_allocate_plain(bytes) : groat_gc_allocate(bytes);
  if (!object) groat_trap(rt, "out of memory");
  return object;
}

GROAT_API _Bool groat_add_roots(groat_runtime *rt, groat_span roots) {
  (void)rt;
  groat_gc_add_roots(roots.start, roots.start + roots.bytes);
  return 1;
}

GROAT_API void groat_with_heap(groat_runtime *rt, void (*run)(void *), void *argument) {
  groat_gc_run(run, argument, rt->stack_high);
}

GROAT_API void groat_free_heap(groat_runtime *rt) { (void)rt; }
