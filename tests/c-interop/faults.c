/* A host with a use of its own for SIGSEGV, which loads libraries and overflows their stacks. Its argument names a
   scene. */

#undef NDEBUG
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static void *load(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  assert(library);
  ((void (*)(void))dlsym(library, "groat_program_catch_traps"))();
  return library;
}

static void *overflow(void *library) {
  long (*deep)(long) = dlsym(library, "deep");
  const char *(*exception)(void) = dlsym(library, "groat_program_exception");
  assert(deep(-1) == 0 && strcmp(exception(), "trap: stack overflow") == 0);
  assert(deep(100) == 1 && !exception());
  return library;
}

static void unload(void *library, const char *path) {
  assert(dlclose(library) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

static _Bool is_blocked(int number) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, 0, &mask);
  return sigismember(&mask, number);
}

static sigjmp_buf recovery;

static void recover(int number) {
  assert(number == SIGSEGV && is_blocked(SIGSEGV) && is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
  siglongjmp(recovery, 1);
}

static void handle_faults(int flags) {
  struct sigaction action = {.sa_handler = recover, .sa_flags = flags};
  sigaddset(&action.sa_mask, SIGUSR1);
  sigaction(SIGSEGV, &action, 0);
}

static void fault(void) {
  if (sigsetjmp(recovery, 1)) return;
  *(volatile char *)(size_t)8 = 0;
  assert(0);
}

static void expect_own_handler(void) {
  struct sigaction action;
  sigaction(SIGSEGV, 0, &action);
  assert(action.sa_handler == recover);
  fault();
}

typedef struct { long mapped, resident; } pages;

static pages memory(void) {
  pages now;
  FILE *file = fopen("/proc/self/statm", "r");
  assert(fscanf(file, "%ld %ld", &now.mapped, &now.resident) == 2);
  fclose(file);
  return now;
}

static void reload(void) {
  handle_faults(0);
  pages settled = {0};
  for (int round = 0; round < 1000; round++) {
    void *library = overflow(load("./a.so"));
    fault();
    unload(library, "./a.so");
    expect_own_handler();
    if (round == 10) settled = memory();
  }
  stack_t stack;
  assert(sigaltstack(0, &stack) == 0 && stack.ss_flags & SS_DISABLE);
  assert(memory().mapped < settled.mapped + 50 && memory().resident < settled.resident + 50);
}

/* The stack takes 64 MiB here. */
static void shrink(void) {
  void *library = load("./large.so");
  long before = memory().resident;
  ((long (*)(long))dlsym(library, "spin"))(-1);
  assert(memory().resident < before + 1000);
}

static void interleave(void) {
  handle_faults(0);
  void *a = overflow(load("./a.so")), *b = overflow(load("./b.so"));
  unload(a, "./a.so");
  overflow(b), fault();
  a = overflow(load("./a.so"));
  overflow(b), fault();
  unload(a, "./a.so");
  overflow(b), fault();
  unload(b, "./b.so");
  expect_own_handler();
}

static void block(void) {
  void *library = overflow(load("./a.so"));
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, 0);
  overflow(library);
  assert(is_blocked(SIGSEGV));
  pthread_t thread;
  pthread_create(&thread, 0, overflow, library);
  pthread_join(thread, 0);
}

static void ignore(void) {
  signal(SIGSEGV, SIG_IGN);
  void *library = overflow(load("./a.so"));
  raise(SIGSEGV);
  overflow(library);
}

/* The second fault ends the process. */
static void once(void) {
  handle_faults(SA_RESETHAND);
  void *library = overflow(load("./a.so"));
  fault(), overflow(library);
  puts("survived"), fflush(stdout);
  fault();
}

int main(int count, char **args) {
#define SCENE(name) if (count == 2 && strcmp(args[1], #name) == 0) return name(), 0;
  SCENE(reload) SCENE(shrink) SCENE(interleave) SCENE(block) SCENE(ignore) SCENE(once)
  return 1;
}
