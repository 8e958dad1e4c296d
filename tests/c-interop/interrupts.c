/* Puts a program's streams on pipes to a slow child, while a signal keeps interrupting it. The child gives it one byte,
   and prints the number of those that it gets back. */

#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

static void nothing(int number) { (void)number; }

void pester(void) {
  int input[2], output[2];
  if (pipe(input) || pipe(output)) _exit(1);
  if (fork() == 0) {
    close(output[1]);
    usleep(20000);
    if (write(input[1], "x", 1) != 1) _exit(1);
    long total = 0;
    char bytes[16384];
    for (long count; usleep(5000), (count = read(output[0], bytes, sizeof bytes)) > 0;) total += count;
    printf("%ld\n", total), fflush(stdout);
    _exit(0);
  }
  dup2(input[0], 0), dup2(output[1], 1);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = nothing}, 0);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, 0);
}
