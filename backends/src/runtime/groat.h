/* The interface of Groat's runtime.

   All state belongs to a groat_runtime, which is part of a program's static data and starts as zeros. One thread at a
   time may use it. This header includes no other, so that no library's macro can capture a name of the program. */

#ifndef GROAT_H
#define GROAT_H

/* Emitted C makes these functions static, so that the compiler drops those that it does not use. */
#ifndef GROAT_API
#define GROAT_API
#endif
#define GROAT_COLD __attribute__((cold, noinline))
#define GROAT_STOPS __attribute__((cold, noinline, noreturn))

typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef __INT8_TYPE__ i8;
typedef __INT16_TYPE__ i16;
typedef __INT32_TYPE__ i32;
typedef __INT64_TYPE__ i64;
typedef char *ptr;

enum { GROAT_STATE_BYTES = 2048, GROAT_MAX_INLINE_BYTES = 256 };

/* How an entry ended. */
typedef enum { GROAT_RETURNED, GROAT_THREW, GROAT_TRAPPED, GROAT_EXITED } groat_status;

/* What the collector may assume of an object. One that only asks whether to scan it can test for zero. */
enum {
  GROAT_PLAIN,  /* It holds no pointers. */
  GROAT_FROZEN, /* Its pointers are all written before the next allocation. */
  GROAT_MUTABLE,
  GROAT_KINDS
};

/* Memory in which the collector looks for pointers. */
typedef struct { ptr start; u64 bytes; } groat_span;

/* What lowering tells the runtime about a program. */
typedef struct {
  u64 stack_bytes;
  u64 count_allocations;
  u64 stress_collector;
  u64 range_bits; /* How wide an integer the `range` encoding wants addresses for, or 0. */
  u64 root_count;
  groat_span roots[];
} groat_settings;

/* The streams and externs of an embedded program. `stream` is 1 or 2, and `read` gives a byte or -1. `call` takes its
   arguments from 8-byte slots, and leaves its result in the first. Each may end the run by groat_fail. */
typedef struct {
  void *context;
  void (*write)(void *context, i32 stream, const char *bytes, u64 length);
  void (*flush)(void *context);
  i32 (*read)(void *context);
  void (*call)(void *context, u32 index, void *slots);
} groat_host;

/* A root that foreign code holds. For a value of one scalar, `word` is that scalar; otherwise it points to a cell.
   An array or slice is one scalar: the address of a 64-bit length, which its elements follow. */
typedef struct groat_handle { ptr word; } groat_handle;

/* Free memory from which objects of one size are cut. */
typedef struct __attribute__((may_alias)) { u64 cursor, limit; } groat_run;

typedef struct __attribute__((may_alias)) groat_runtime {
  /* Compiled code knows the offsets of these, and accesses them by types of its own. */
  groat_run runs[GROAT_MAX_INLINE_BYTES / 8][GROAT_KINDS];
  u64 allocations, allocated_bytes;
  u64 range_zero, range_half;
  ptr roots_top;   /* The root stack ends here, whenever compiled code calls what may collect. */
  ptr roots_shown; /* The collector knows of it up to here. */

  const groat_settings *settings;
  groat_host host; /* Without one, the program uses C's streams, and a trap ends the process. */
  _Bool catches_traps; /* Whether a trap returns from the outermost entry even so. */
  _Bool overflowed;    /* Whether the stacks have been filled, and must give their memory back. */
  void *c_locale;
  i64 arg_count;
  char **args;
  /* One mapping holds the root stack, which grows up, then a guard, then the native stack, which grows down. */
  ptr roots_low, roots_high, stack_low, stack_high;
  u64 shallow_limit; /* Below this address, emitted C stops nesting its tail calls. */
  struct groat_frame *frame; /* The innermost entry. */
  groat_status status;
  i32 exit_status;
  char *message;
  u64 message_length;
  struct groat_handles *handles;
  groat_handle *free_handle;
  void *collector;
  u64 peak_live_bytes; /* The most that a full collection has found, if the collector tells. */
} groat_runtime;

/* For hosts. */

/* Gives the program other streams, and makes a trap or an exit return from groat_enter. `host` is copied. */
GROAT_API void groat_attach(groat_runtime *rt, const groat_host *host);
/* Sets the program's arguments, without its name. They are borrowed. */
GROAT_API void groat_set_args(groat_runtime *rt, i64 count, char **args);
/* Calls `entry(slots)` on the program's own stack, and gives a groat_status. After a failure the first slot is zero.
   An extern may enter again, from the stack that it was called on. */
GROAT_API i32 groat_enter(void *rt, void *settings, void *entry, void *slots);
/* How the last entry ended. */
GROAT_API i32 groat_last_status(groat_runtime *rt);
/* After a throw or a trap, the line that a standalone program would print, without its newline. A zero follows it. */
GROAT_API const char *groat_last_message(groat_runtime *rt, u64 *length);
/* After an exit, its status. */
GROAT_API i32 groat_exit_status(groat_runtime *rt);
/* The number of objects allocated so far, and their size, if the program counts them. */
GROAT_API u64 groat_allocations(groat_runtime *rt, u64 *bytes);
/* The most bytes that a full collection has found alive. */
GROAT_API u64 groat_peak_live_bytes(groat_runtime *rt);
/* Traps now if little stack is left, so that an overflow never has to unwind through a foreign frame. */
GROAT_API void groat_before_extern(groat_runtime *rt);
/* Calls an extern of the host, then goes on with any trap or exit that happened in a nested entry. */
GROAT_API void groat_call_host(groat_runtime *rt, u32 index, void *slots);
/* Goes on with a trap or an exit that happened in a nested entry, or that groat_fail asked for. */
GROAT_API void groat_after_extern(groat_runtime *rt);
/* For a host's function: makes the program trap with this message once it returns. */
GROAT_API void groat_fail(groat_runtime *rt, const char *message, u64 length);
/* Frees the heap, the stack and every handle. The program cannot be entered again. */
GROAT_API void groat_destroy(groat_runtime *rt);
/* The address of a service, by its name, or null. */
GROAT_API void *groat_service(const char *name);

/* For compiled code: the services of the lowered form. Every address is a `void *`, as that form has one such type. */

GROAT_API i32 groat_main(void *rt, void *settings, void *entry, i32 argc, void *argv);
GROAT_API GROAT_STOPS void groat_trap(void *rt, const void *text);
GROAT_API GROAT_STOPS void groat_trap_with(void *rt, void *string, const void *text);
GROAT_API void groat_uncaught(void *rt, const void *tag);
GROAT_API GROAT_STOPS void groat_exit(void *rt, i32 status);
GROAT_API ptr groat_new_sequence(void *rt, u64 length, u64 stride, i32 kind);
GROAT_API void groat_move(void *rt, void *to, void *from, u64 bytes);
/* Hosts call these two as well. A new handle is null if there is no memory for it and no entry to trap in. */
GROAT_API void *groat_new_handle(void *rt, void *word);
GROAT_API void groat_release_handle(void *rt, void *handle);
GROAT_API void groat_print(void *rt, void *string);
GROAT_API void groat_print_error(void *rt, void *string);
GROAT_API void groat_flush(void *rt);
GROAT_API i64 groat_read_byte(void *rt);
GROAT_API i64 groat_arg_count(void *rt);
GROAT_API ptr groat_arg(void *rt, i64 index);
GROAT_API double groat_clock(void *rt);
GROAT_API ptr groat_format_int(void *rt, i64 number);
GROAT_API ptr groat_format_float(void *rt, double number, i64 precision, i32 conversion);
GROAT_API _Bool groat_parse_int(void *rt, void *string, void *result);
GROAT_API _Bool groat_parse_float(void *rt, void *string, void *result);

/* The collector: another one defines just these five. It must honour pointers into the middle of an object. Every live
   pointer of a running function is on the root stack, from `roots_low` up to `roots_top`. */

/* An uninitialized object, whose size is a multiple of 8. It may also refill the run for that size; if it never does,
   every allocation comes here. It traps when memory is exhausted. */
GROAT_API ptr groat_allocate(void *rt, u64 bytes, i32 kind);
/* Gives false if there is no memory to record them. */
GROAT_API _Bool groat_add_roots(groat_runtime *rt, groat_span roots);
/* Raises `roots_shown` to `roots_top` at least. */
GROAT_API void groat_show_roots(void *rt);
/* Calls `run(argument)`, which moves from the caller's stack to the program's and back. */
GROAT_API void groat_with_heap(groat_runtime *rt, void (*run)(void *), void *argument);
GROAT_API void groat_free_heap(groat_runtime *rt);

#endif
