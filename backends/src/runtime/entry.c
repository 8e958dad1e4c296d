/* Entering and leaving a program: its stack, its traps and its handles. */

#include "system.h"

enum {
  GROAT_GUARD_BYTES = 1 << 20,
  GROAT_MIN_STACK_BYTES = 4 << 20,
  GROAT_SHALLOW_BYTES = 1 << 20,
  GROAT_FIRST_HANDLES = 256
};

_Static_assert(sizeof(groat_runtime) <= GROAT_STATE_BYTES, "lowering reserves too little for the runtime");

struct groat_frame {
  sigjmp_buf landing;
  struct groat_frame *outer;
  groat_runtime *rt;
  void (*entry)(void *slots);
  void *slots;
  groat_status status;
};

/* The program that this thread is in. */
static _Thread_local groat_runtime *groat_running;

/* Failure. */

/* Records the line that describes a failure. Without memory for it there is none, which reads as just that. */
static void groat_set_message(groat_runtime *rt, const char *prefix, const char *text, u64 length, const char *suffix) {
  u64 before = strlen(prefix), after = strlen(suffix);
  char *message = malloc(before + length + after + 1);
  if (message) {
    memcpy(message, prefix, before);
    memcpy(message + before, text, length);
    memcpy(message + before + length, suffix, after + 1);
  }
  free(rt->message);
  rt->message = message;
  rt->message_length = before + length + after;
}

GROAT_API const char *groat_last_message(groat_runtime *rt, u64 *length) {
  static const char fallback[] = "trap: out of memory";
  if (length) *length = rt->message ? rt->message_length : sizeof fallback - 1;
  return rt->message ? rt->message : fallback;
}

/* Only a host's externs go on with a failure when they return. Without one, the frames between entries are left too. */
static GROAT_STOPS void groat_leave(groat_runtime *rt, groat_status status) {
  while (!rt->host.write && rt->frame->outer) rt->frame = rt->frame->outer;
  rt->frame->status = status;
  siglongjmp(rt->frame->landing, 1);
}

GROAT_API void groat_trap(void *rt, const void *text) {
  groat_before_extern(rt);
  groat_set_message(rt, "trap: ", text, strlen(text), "");
  groat_leave(rt, GROAT_TRAPPED);
}

GROAT_API void groat_trap_with(void *rt, void *string, const void *text) {
  groat_before_extern(rt);
  groat_set_message(rt, "trap: ", groat_bytes(string), groat_length(string), text);
  groat_leave(rt, GROAT_TRAPPED);
}

GROAT_API void groat_uncaught(void *rt, const void *tag) {
  groat_set_message(rt, "uncaught exception: ", tag, strlen(tag), "");
  ((groat_runtime *)rt)->frame->status = GROAT_THREW;
}

GROAT_API void groat_exit(void *rt, i32 status) {
  ((groat_runtime *)rt)->exit_status = status;
  groat_leave(rt, GROAT_EXITED);
}

GROAT_API void groat_fail(groat_runtime *rt, const char *message, u64 length) {
  groat_set_message(rt, "trap: ", message, length, "");
  rt->status = GROAT_TRAPPED;
}

static _Bool groat_stopped(groat_runtime *rt) { return rt->status == GROAT_TRAPPED || rt->status == GROAT_EXITED; }

/* A frame that is left while it is still marked as returning has overflowed: see groat_run_entry. */
GROAT_API void groat_before_extern(groat_runtime *rt) {
  if ((u64)__builtin_frame_address(0) - (u64)rt->stack_low < GROAT_FOREIGN_STACK_BYTES) groat_leave(rt, GROAT_RETURNED);
}

GROAT_API void groat_after_extern(groat_runtime *rt) {
  if (groat_stopped(rt)) groat_leave(rt, rt->status);
}

GROAT_API void groat_call_host(groat_runtime *rt, u32 index, void *slots) {
  groat_before_extern(rt);
  rt->host.call(rt->host.context, index, slots);
  groat_after_extern(rt);
}

GROAT_API void groat_leave_if_overflow(void *address) {
  groat_runtime *rt = groat_running;
  if (rt && (u64)address - (u64)rt->roots_high < GROAT_GUARD_BYTES) groat_leave(rt, GROAT_RETURNED);
}

/* Entries. */

static GROAT_COLD _Bool groat_start(groat_runtime *rt, const groat_settings *settings) {
  if (settings->range_bits && !rt->range_zero) {
    u64 bytes = groat_share_of_addresses((u64)1 << settings->range_bits, 1);
    ptr range = groat_reserve(&bytes, 1, PROT_NONE);
    if (!range) return 0;
    rt->range_half = bytes / 2;
    rt->range_zero = (u64)range + rt->range_half;
  }
  u64 stack = settings->stack_bytes < GROAT_MIN_STACK_BYTES ? GROAT_MIN_STACK_BYTES : settings->stack_bytes;
  u64 least = 2 * GROAT_MIN_STACK_BYTES + GROAT_GUARD_BYTES;
  u64 bytes = groat_share_of_addresses(stack, 2), roots = groat_share_of_addresses(stack, 1);
  u64 wanted = roots + GROAT_GUARD_BYTES + bytes < least ? least : roots + GROAT_GUARD_BYTES + bytes;
  bytes = wanted;
  ptr mapping = groat_reserve(&bytes, least, PROT_READ | PROT_WRITE);
  if (!mapping) return 0;
  ptr guard = mapping + (roots / (wanted / bytes) & -(u64)GROAT_MAX_PAGE_BYTES);
  rt->settings = settings;
  _Bool ready = mprotect(guard, GROAT_GUARD_BYTES, PROT_NONE) == 0;
  for (u64 i = 0; ready && i < settings->root_count; i++) ready = groat_add_roots(rt, settings->roots[i]);
  if (!ready) {
    munmap(mapping, bytes);
    return 0;
  }
  rt->roots_low = rt->roots_top = rt->roots_shown = mapping, rt->roots_high = guard;
  rt->stack_low = guard + GROAT_GUARD_BYTES, rt->stack_high = mapping + (bytes & ~(u64)15);
  return 1;
}

static __attribute__((noinline)) void groat_run_entry(struct groat_frame *frame) {
  if (sigsetjmp(frame->landing, 0) == 0) {
    frame->entry(frame->slots);
  } else if (frame->status == GROAT_RETURNED) {
    groat_set_message(frame->rt, "trap: stack overflow", "", 0, "");
    frame->status = GROAT_TRAPPED;
    frame->rt->overflowed = 1;
  }
}

/* Calls `run(frame)` with the stack pointer at `top`. Its callers must assume no more than the ABI promises, as the
   assembly does not list every register that a call clobbers. Asking for the frame's address gives it a frame pointer,
   by which a debugger finds the way back. */
#ifdef __clang__
__attribute__((noinline))
#else
__attribute__((noipa))
#endif
static void groat_switch_stack(struct groat_frame *frame, void (*run)(struct groat_frame *), ptr top) {
  void *base = __builtin_frame_address(0);
#if defined __x86_64__
  __asm__ volatile("mov %%rsp, %%rbx\n\tmov %2, %%rsp\n\tcall *%1\n\tmov %%rbx, %%rsp"
                   : "+D"(frame), "+S"(run), "+d"(top), "+c"(base) : : "rax", "rbx", "cc", "memory");
#elif defined __aarch64__
  __asm__ volatile("mov x19, sp\n\tmov sp, %2\n\tmov x0, %0\n\tblr %1\n\tmov sp, x19"
                   : "+r"(frame), "+r"(run), "+r"(top), "+r"(base) : : "x0", "x19", "x30", "cc", "memory");
#else
#error "Groat's runtime supports x86-64 and AArch64"
#endif
}

static void groat_run_outermost(void *frame) {
  groat_switch_stack(frame, groat_run_entry, ((struct groat_frame *)frame)->rt->stack_high);
}

/* Whether floats round to nearest, keep their subnormals and raise no signal. */
static _Bool groat_has_default_floats(void) {
#ifdef __x86_64__
  return (__builtin_ia32_stmxcsr() & 0xffc0) == 0x1f80;
#else
  u64 control;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  return control == 0;
#endif
}

/* Runs an outermost entry, with the thread as a program needs it. The host gets it back as it was. */
static void groat_borrow_thread(groat_runtime *rt, struct groat_frame *frame) {
  fenv_t floats;
  _Bool has_own_floats = !groat_has_default_floats(), blocks_faults = groat_mask_faults(SIG_UNBLOCK);
  if (has_own_floats) fegetenv(&floats), fesetenv(FE_DFL_ENV);
  rt->shallow_limit = (u64)rt->stack_high - GROAT_SHALLOW_BYTES;
  groat_with_heap(rt, groat_run_outermost, frame);
  if (rt->overflowed) madvise(rt->roots_low, rt->stack_high - rt->roots_low, MADV_DONTNEED);
  rt->overflowed = 0;
  if (has_own_floats) fesetenv(&floats);
  if (blocks_faults) groat_mask_faults(SIG_BLOCK);
}

/* Flushes the output of a program without a host, reports how it ended, and gives its exit status. */
static GROAT_COLD i32 groat_finish(groat_runtime *rt) {
  groat_flush_stdout(rt);
  _Bool failed = rt->status == GROAT_THREW || rt->status == GROAT_TRAPPED;
  if (failed) {
    u64 length;
    const char *message = groat_last_message(rt, &length);
    if (groat_put(stderr, message, length)) groat_put(stderr, "\n", 1);
  }
  if (rt->settings && rt->settings->count_allocations) {
    unsigned long long count = rt->allocations, bytes = rt->allocated_bytes;
    fprintf(stderr, "allocations: %llu\nallocated bytes: %llu\n", count, bytes);
    unsigned long long live = rt->peak_live_bytes;
    if (rt->settings->stress_collector) fprintf(stderr, "peak live bytes: %llu\n", live);
  }
  return failed ? 2 : rt->exit_status;
}

static void groat_try_entry(groat_runtime *rt, void *settings, void *entry, void *slots) {
  groat_runtime *interrupted = groat_running;
  struct groat_frame frame;
  frame.outer = rt->frame, frame.rt = rt, frame.entry = (void (*)(void *))entry, frame.slots = slots;
  frame.status = GROAT_TRAPPED;
  if (frame.outer && groat_stopped(rt)) {
    frame.status = rt->status;
  } else if (frame.outer && interrupted != rt) {
    groat_set_message(rt, "trap: the program was entered again from another stack", "", 0, "");
  } else if (!frame.outer && !(groat_prepare_thread() && (rt->roots_low || groat_start(rt, settings)))) {
    groat_set_message(rt, "trap: out of memory", "", 0, "");
  } else {
    frame.status = rt->status = GROAT_RETURNED;
    rt->frame = &frame, groat_running = rt;
    ptr roots_top = rt->roots_top; /* An extern may enter again and again, each time from the same top. */
    if (frame.outer) groat_run_entry(&frame);
    else groat_borrow_thread(rt, &frame);
    rt->frame = frame.outer, rt->roots_top = roots_top, groat_running = interrupted;
  }
  rt->status = frame.status;
  if (rt->status != GROAT_RETURNED) memset(slots, 0, 8);
}

GROAT_API i32 groat_enter(void *state, void *settings, void *entry, void *slots) {
  groat_runtime *rt = state;
  groat_try_entry(rt, settings, entry, slots);
  _Bool is_caught = rt->host.write || (rt->catches_traps && rt->status == GROAT_TRAPPED);
  if (groat_stopped(rt) && !is_caught) exit(groat_finish(rt));
  return rt->status;
}

GROAT_API i32 groat_main(void *state, void *settings, void *entry, i32 argc, void *argv) {
  groat_runtime *rt = state;
  union { u64 word; i32 status; } slot = {0};
  groat_set_args(rt, argc > 0 ? argc - 1 : 0, (char **)argv + 1);
  groat_try_entry(rt, settings, entry, &slot);
  if (rt->status != GROAT_EXITED) rt->exit_status = slot.status;
  return groat_finish(rt);
}

/* Handles. A free one holds the address of the next. */

GROAT_API void groat_release_handle(void *state, void *released) {
  groat_runtime *rt = state;
  groat_handle *handle = released;
  if (!handle) return;
  handle->word = (ptr)rt->free_handle;
  rt->free_handle = handle;
}

GROAT_API void *groat_new_handle(void *state, void *word) {
  groat_runtime *rt = state;
  if (!rt->free_handle) {
    if (groat_running == rt) groat_before_extern(rt);
    u64 count = rt->handles ? 2 * rt->handles->count : GROAT_FIRST_HANDLES, bytes = count * sizeof(groat_handle);
    struct groat_handles *chunk = calloc(1, sizeof *chunk + bytes);
    if (!chunk || !groat_add_roots(rt, (groat_span){(ptr)chunk->slots, bytes})) {
      free(chunk);
      if (groat_running == rt) groat_trap(rt, "out of memory");
      return 0;
    }
    chunk->next = rt->handles, chunk->count = count;
    rt->handles = chunk;
    for (u64 i = 0; i < count; i++) groat_release_handle(rt, &chunk->slots[i]);
  }
  groat_handle *handle = rt->free_handle;
  rt->free_handle = (groat_handle *)handle->word;
  handle->word = word;
  return handle;
}

/* For hosts. */

GROAT_API void groat_attach(groat_runtime *rt, const groat_host *host) { rt->host = *host; }
GROAT_API void groat_set_args(groat_runtime *rt, i64 count, char **args) { rt->arg_count = count, rt->args = args; }
GROAT_API i32 groat_last_status(groat_runtime *rt) { return rt->status; }
GROAT_API i32 groat_exit_status(groat_runtime *rt) { return rt->exit_status; }

GROAT_API u64 groat_allocations(groat_runtime *rt, u64 *bytes) {
  if (bytes) *bytes = rt->allocated_bytes;
  return rt->allocations;
}

GROAT_API u64 groat_peak_live_bytes(groat_runtime *rt) { return rt->peak_live_bytes; }

GROAT_API void groat_destroy(groat_runtime *rt) {
  groat_free_heap(rt);
  for (struct groat_handles *chunk = rt->handles, *next; chunk; chunk = next) {
    next = chunk->next;
    free(chunk);
  }
  if (rt->roots_low) munmap(rt->roots_low, rt->stack_high - rt->roots_low);
  if (rt->range_zero) munmap((ptr)(rt->range_zero - rt->range_half), 2 * rt->range_half);
  if (rt->c_locale) freelocale(rt->c_locale);
  free(rt->message);
  memset(rt, 0, sizeof *rt);
}

GROAT_API void *groat_service(const char *name) {
#define GROAT_SERVICE(service) if (strcmp(name, "groat_" #service) == 0) return (void *)groat_##service;
  GROAT_SERVICE(main) GROAT_SERVICE(enter) GROAT_SERVICE(trap) GROAT_SERVICE(trap_with) GROAT_SERVICE(uncaught)
  GROAT_SERVICE(exit) GROAT_SERVICE(allocate) GROAT_SERVICE(new_sequence) GROAT_SERVICE(move)
  GROAT_SERVICE(new_handle) GROAT_SERVICE(release_handle) GROAT_SERVICE(print) GROAT_SERVICE(print_error)
  GROAT_SERVICE(flush) GROAT_SERVICE(read_byte) GROAT_SERVICE(arg_count) GROAT_SERVICE(arg) GROAT_SERVICE(clock)
  GROAT_SERVICE(format_int) GROAT_SERVICE(format_float) GROAT_SERVICE(parse_int) GROAT_SERVICE(parse_float)
  GROAT_SERVICE(show_roots) GROAT_SERVICE(call_host)
#undef GROAT_SERVICE
  return 0;
}
