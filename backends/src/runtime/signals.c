/* Catching a stack overflow, without harm to the host's own use of SIGSEGV.

   A handler belongs to the whole process. Ours passes on every fault that is not an overflow, as the kernel would have
   delivered it, and is taken out again when its code is unloaded. */

#include "system.h"

enum { GROAT_SIGNAL_STACK_BYTES = 256 << 10 };

static struct sigaction groat_earlier_action;
static _Bool groat_installed, groat_exiting, groat_unloading;

/* For a thread that has entered a program: the signal stack that we gave it, or else this key's own address. */
static pthread_key_t groat_thread_key;

/* Faults. */

static void groat_pass_fault_on(siginfo_t *info, ucontext_t *context) {
  struct sigaction action = groat_earlier_action, fatal = {.sa_handler = SIG_DFL};
  if (action.sa_handler == SIG_IGN && info->si_code <= 0) return;
  if (action.sa_handler == SIG_IGN || action.sa_handler == SIG_DFL) {
    sigaction(SIGSEGV, &fatal, 0);
    pthread_kill(pthread_self(), SIGSEGV);
    return;
  }
  if (action.sa_flags & SA_RESETHAND) groat_earlier_action = fatal;
  if (!(action.sa_flags & SA_NODEFER)) sigaddset(&action.sa_mask, SIGSEGV);
  pthread_sigmask(SIG_BLOCK, &action.sa_mask, 0);
  if (action.sa_flags & SA_SIGINFO) action.sa_sigaction(SIGSEGV, info, context);
  else action.sa_handler(SIGSEGV);
}

/* Note [Chains of runtimes]: each library has its own copy of this file, and libraries are unloaded in any order. So
   one must be able to unlink itself from behind the others, with which it shares no symbol. It knows their handlers by
   a mask that spells the handler's address in real-time signals, and calls them with the signal 0 to ask where they
   keep their earlier action. */
static u64 groat_signature(const struct sigaction *action) { return (u64)action->sa_sigaction >> 4 << 40; }

static _Bool groat_is_runtime(const struct sigaction *action) {
  u64 mask = *(groat_word *)&action->sa_mask;
  return action->sa_flags & SA_SIGINFO && mask && mask == groat_signature(action);
}

static void groat_on_fault(int number, siginfo_t *info, void *context) {
  if (number == 0) {
    *(struct sigaction **)context = &groat_earlier_action;
    return;
  }
  /* An overflow leaves by a jump, which restores no mask. */
  pthread_sigmask(SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, 0);
  /* Another thread must not look for its running program: its first use of a thread-local variable may call malloc. */
  if (info->si_code > 0 && pthread_getspecific(groat_thread_key)) groat_leave_if_overflow(info->si_addr);
  groat_pass_fault_on(info, context);
}

/* Threads. */

static void groat_free_signal_stack(void *stack) {
  if (!stack || stack == &groat_thread_key) return;
  stack_t present, none = {.ss_flags = SS_DISABLE};
  if (sigaltstack(0, &present) == 0 && present.ss_sp == stack) sigaltstack(&none, 0);
  munmap(stack, GROAT_SIGNAL_STACK_BYTES);
}

static void groat_note_exit(void) { groat_exiting = 1; }

static void groat_install_handler(void) {
  if (pthread_key_create(&groat_thread_key, groat_free_signal_stack) != 0) return;
  struct sigaction action = {.sa_sigaction = groat_on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  *(groat_word *)&action.sa_mask = groat_signature(&action);
  sigaction(SIGSEGV, &action, &groat_earlier_action);
  atexit(groat_note_exit);
  groat_installed = 1;
}

GROAT_API _Bool groat_prepare_thread(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, groat_install_handler);
  if (!groat_installed || pthread_getspecific(groat_thread_key)) return groat_installed;
  stack_t present;
  void *stack = &groat_thread_key;
  if (sigaltstack(0, &present) == 0 && present.ss_flags & SS_DISABLE) {
    u64 bytes = GROAT_SIGNAL_STACK_BYTES;
    if (!(stack = groat_reserve(&bytes, bytes, PROT_READ | PROT_WRITE))) return 0;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = bytes}, 0);
  }
  return pthread_setspecific(groat_thread_key, stack) == 0;
}

GROAT_API _Bool groat_mask_faults(int how) {
  sigset_t faults, before;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  pthread_sigmask(how, &faults, &before);
  return sigismember(&before, SIGSEGV);
}

/* Unloading. Nothing is taken down at an exit, since other threads may still be running. */

/* `exit` calls the function that was given to `atexit` before this one, and `dlclose` calls it afterwards. */
static __attribute__((destructor)) void groat_note_unloading(void) {
  groat_unloading = groat_installed && !groat_exiting;
}

GROAT_API _Bool groat_is_unloading(void) { return groat_unloading; }

/* The lowest priority runs last, when nothing else in the library can enter a program. */
static __attribute__((destructor(101))) void groat_remove_handler(void) {
  if (!groat_unloading) return;
  struct sigaction latest, *link = &latest;
  sigaction(SIGSEGV, 0, &latest);
  while (link->sa_sigaction != groat_on_fault && groat_is_runtime(link)) link->sa_sigaction(0, 0, &link);
  if (link->sa_sigaction == groat_on_fault) {
    if (link == &latest) sigaction(SIGSEGV, &groat_earlier_action, 0);
    else *link = groat_earlier_action;
  }
  /* Another runtime may count on the signal stack. One that stays serves whichever is loaded next. */
  _Bool is_last = link == &latest && !groat_is_runtime(&groat_earlier_action);
  if (is_last) groat_free_signal_stack(pthread_getspecific(groat_thread_key));
  pthread_key_delete(groat_thread_key);
}
