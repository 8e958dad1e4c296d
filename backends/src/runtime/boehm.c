/* The functions of a custom collector, over Boehm's. They are weak, so that Groat objects can share them. */

#if __has_include(<gc.h>)
#include <gc.h>
#else
#error "--gc boehm needs Boehm's collector: install libgc-dev, or your system's package of libgc"
#endif

/* A frontend's own runtime may have started it already. */
static void groat_start_boehm(void) {
  if (GC_is_init_called()) return;
  GC_set_all_interior_pointers(1);
  GC_set_warn_proc(GC_ignore_warn_proc);
  GC_INIT();
}

__attribute__((weak)) void *groat_gc_allocate(size_t bytes) { return GC_malloc(bytes); }
__attribute__((weak)) void *groat_gc_allocate_plain(size_t bytes) { return GC_malloc_atomic(bytes); }

__attribute__((weak)) void groat_gc_add_roots(void *start, void *end) {
  groat_start_boehm();
  GC_add_roots(start, end);
}

__attribute__((weak)) void groat_gc_remove_roots(void *start, void *end) { GC_remove_roots(start, end); }

static void *groat_set_boehm_stack(void *base) {
  GC_set_stackbottom(0, base);
  return 0;
}

/* The collector scans the stack that is running, so the caller's is an ordinary root meanwhile. */
static __attribute__((noinline)) void groat_lend_stack(void (*run)(void *), void *argument, void *stack_top) {
  struct GC_stack_base outer, inner = {.mem_base = stack_top};
  void *suspended = __builtin_frame_address(0);
  GC_get_my_stackbottom(&outer);
  GC_add_roots(suspended, outer.mem_base);
  GC_call_with_alloc_lock(groat_set_boehm_stack, &inner);
  run(argument);
  GC_call_with_alloc_lock(groat_set_boehm_stack, &outer);
  GC_remove_roots(suspended, outer.mem_base);
}

/* Spills the caller's registers into that root. The barrier keeps this frame from ending in a jump. */
__attribute__((weak)) void groat_gc_run(void (*run)(void *), void *argument, void *stack_top) {
  __builtin_unwind_init();
  groat_start_boehm();
  groat_lend_stack(run, argument, stack_top);
  __asm__ volatile("" : : : "memory");
}
