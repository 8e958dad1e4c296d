/* A collector that is not Groat's own, by way of functions that know nothing of the runtime. */

#include "system.h"

/* Uninitialized memory, aligned to 8 bytes, or null. Any address within it keeps it alive. */
void *groat_gc_allocate(size_t bytes);
/* The same, for an object that holds no pointers. */
void *groat_gc_allocate_plain(size_t bytes);
/* Makes this memory a root. */
void groat_gc_add_roots(void *start, void *end);
/* Calls `run(argument)`, which moves to a stack of its own that grows down from `stack_top`. */
void groat_gc_run(void (*run)(void *), void *argument, void *stack_top);
/* Takes back the roots that lie wholly within this memory. A collector need not define it. */
__attribute__((weak)) void groat_gc_remove_roots(void *start, void *end);

/* The root stack becomes roots in pieces that double. */
GROAT_API void groat_show_roots(void *state) {
  groat_runtime *rt = state;
  groat_before_extern(rt);
  while (rt->roots_shown < rt->roots_top) {
    u64 bytes = rt->roots_shown - rt->roots_low + GROAT_MAX_PAGE_BYTES, room = rt->roots_high - rt->roots_shown;
    ptr start = rt->roots_shown;
    rt->roots_shown += bytes < room ? bytes : room;
    groat_gc_add_roots(start, rt->roots_shown);
  }
}

/* Those pieces are scanned whole, so this clears what returned calls have left above the top: all up to the last
   allocation's top, which `collector` remembers, and then whatever follows without a gap. */
static void groat_clear_dead_roots(groat_runtime *rt) {
  for (ptr slot = rt->roots_top; slot < rt->roots_shown; slot += 8) {
    if ((u64)slot >= (u64)rt->collector && !*(groat_word *)slot) break;
    *(groat_word *)slot = 0;
  }
  rt->collector = rt->roots_top;
}

GROAT_API ptr groat_allocate(void *rt, u64 bytes, i32 kind) {
  groat_show_roots(rt);
  groat_clear_dead_roots(rt);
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

GROAT_API void groat_free_heap(groat_runtime *rt) {
  void (*remove_roots)(void *, void *) = groat_gc_remove_roots;
  if (!rt->roots_low) return;
  if (!remove_roots) {
    /* The collector will go on reading them, so their addresses stay mapped. */
    madvise(rt->roots_low, rt->roots_shown - rt->roots_low, MADV_DONTNEED);
    rt->roots_low = rt->roots_shown, rt->handles = 0;
    return;
  }
  remove_roots(rt->roots_low, rt->roots_shown);
  for (struct groat_handles *chunk = rt->handles; chunk; chunk = chunk->next) {
    remove_roots(chunk->slots, chunk->slots + chunk->count);
  }
  for (u64 i = 0; i < rt->settings->root_count; i++) {
    groat_span roots = rt->settings->roots[i];
    remove_roots(roots.start, roots.start + roots.bytes);
  }
}
