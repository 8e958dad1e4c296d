#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int move(double *place, double *speed) {
  *place += *speed;
  if (fabs(*place) <= 10.0) return 0;
  *speed = -*speed;
  return 1;
}

int main(int argc, char **argv) {
  double x = 0, y = 0, dx = 0.37, dy = 0.11;
  int64_t bounces = 0;
  for (int64_t n = atol(argv[1]); n > 0; n--) bounces += move(&x, &dx) + move(&y, &dy);
  printf("%.4f %.4f %ld\n", x, y, (long)bounces);
}
