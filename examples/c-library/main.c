/* A C program that links a Groat object. geometry.groat says how to build the two. */

#include <stdio.h>

#include "geometry.h"

struct point { double x, y; };

void report(const double *figures, int64_t count) {
  for (int64_t i = 0; i < count; i++) printf("%g\n", figures[i]);
}

int main(void) {
  struct point corners[] = {{3, 4}, {5, 12}};
  groat_handle *path = start();
  for (int i = 0; i < 2; i++) {
    groat_handle *longer = step(path, norm(&corners[i]));
    groat_geometry_release(path);
    path = longer;
  }
  measure(path);

  step(path, -1);
  if (groat_geometry_exception()) puts(groat_geometry_exception());
  groat_geometry_release(path);
  return 0;
}
