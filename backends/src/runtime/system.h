/* What the runtime's own files share: the system's headers, address space, and a few functions. */

#ifndef GROAT_SYSTEM_H
#define GROAT_SYSTEM_H

#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE
#endif

#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "groat.h"

/* The stack that foreign code may count on. */
enum { GROAT_FOREIGN_STACK_BYTES = 512 << 10 };

/* A multiple of the size of a page, on any system. */
enum { GROAT_MAX_PAGE_BYTES = 64 << 10 };

/* A word of memory that compiled code accesses by some other type. */
typedef u64 __attribute__((may_alias)) groat_word;

/* Some of a program's handles. Each piece is one root, and is twice as large as the last: Boehm's collector takes
   only a few thousand roots. */
struct groat_handles {
  struct groat_handles *next;
  u64 count;
  groat_handle slots[];
};

/* Leaves the running program, if this address is in the guard of its stacks. */
GROAT_API void groat_leave_if_overflow(void *address);
/* Sees to it that an overflow on this thread is caught. Gives false if the system has nothing left for that. */
GROAT_API _Bool groat_prepare_thread(void);
/* Does SIG_BLOCK or SIG_UNBLOCK to SIGSEGV, and tells whether it was blocked. */
GROAT_API _Bool groat_mask_faults(int how);
/* For a destructor with a priority: whether the process will go on without this code. */
GROAT_API _Bool groat_is_unloading(void);
/* Writes to one of C's streams. If that fails, `errno` says why. */
GROAT_API _Bool groat_put(FILE *file, const char *bytes, u64 length);
/* If it fails, that is a trap, unless the program has ended in a failure already. */
GROAT_API void groat_flush_stdout(groat_runtime *rt);

static inline u64 groat_length(const void *sequence) { return *(const groat_word *)sequence; }
static inline char *groat_bytes(void *sequence) { return (char *)sequence + 8; }

/* `wanted`, or so many sixteenths of a capped address space if that is less. */
static inline u64 groat_share_of_addresses(u64 wanted, u64 sixteenths) {
  struct rlimit cap;
  if (getrlimit(RLIMIT_AS, &cap) != 0) return wanted;
  u64 share = cap.rlim_cur / 16 * sixteenths;
  return share < wanted ? share : wanted;
}

/* Reserves `*bytes` of zeros, which take memory only once touched. It settles for less, down to `least`. */
static inline ptr groat_reserve(u64 *bytes, u64 least, int protection) {
  for (; *bytes >= least; *bytes /= 2) {
    ptr start = mmap(0, *bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start != MAP_FAILED) return start;
  }
  return 0;
}

#endif
