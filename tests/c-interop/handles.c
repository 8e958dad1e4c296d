/* A host that holds many handles to objects of Boehm's collector, and goes on collecting without their library. */

#include <dlfcn.h>
#include <gc.h>
#include <stdio.h>

int main(void) {
  GC_INIT();
  void *library = dlopen("./churn.so", RTLD_NOW);
  void *(*make_string)(const char *, size_t) = dlsym(library, "groat_churn_make_string");
  void *(*keep)(void *) = dlsym(library, "groat_churn_keep");
  char *(*elements)(void *, size_t *) = dlsym(library, "groat_churn_elements");
  long (*churn)(void) = dlsym(library, "churn");
  void *handle = make_string("first", 5);
  for (int i = 0; i < 1000000; i++) handle = keep(handle);
  size_t length;
  printf("%ld ", churn());
  printf("%.5s\n", elements(handle, &length));
  dlclose(library);
  GC_gcollect();
  return 0;
}
