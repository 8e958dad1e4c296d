/* What a generated header offers beside the exports. GROAT_LIBRARY gives each function the library's own name, and
   GROAT_STATE and GROAT_SETTINGS are the addresses of its data. */

#include "system.h"

const char *GROAT_LIBRARY(exception)(void) {
  groat_runtime *rt = (void *)GROAT_STATE;
  return groat_last_status(rt) == GROAT_RETURNED ? 0 : groat_last_message(rt, 0);
}

void GROAT_LIBRARY(catch_traps)(void) {
  groat_runtime *rt = (void *)GROAT_STATE;
  rt->catches_traps = 1;
}

static __attribute__((destructor(102))) void groat_unload_library(void) {
  if (groat_is_unloading()) groat_destroy((void *)GROAT_STATE);
}

/* These two can run out of memory, so they are entries. */

static void groat_keep_entry(void *slots) {
  void **slot = slots;
  slot[0] = groat_new_handle((void *)GROAT_STATE, ((groat_handle *)slot[0])->word);
}

static void groat_string_entry(void *slots) {
  void **slot = slots;
  ptr string = groat_new_sequence((void *)GROAT_STATE, (u64)slot[1], 1, GROAT_PLAIN);
  if (slot[1]) memcpy(groat_bytes(string), slot[0], (u64)slot[1]);
  slot[0] = groat_new_handle((void *)GROAT_STATE, string);
}

groat_handle *GROAT_LIBRARY(keep)(groat_handle *handle) {
  void *slots[] = {handle};
  groat_enter((void *)GROAT_STATE, (void *)GROAT_SETTINGS, (void *)groat_keep_entry, slots);
  return slots[0];
}

groat_handle *GROAT_LIBRARY(make_string)(const char *bytes, size_t length) {
  void *slots[] = {(void *)bytes, (void *)length};
  groat_enter((void *)GROAT_STATE, (void *)GROAT_SETTINGS, (void *)groat_string_entry, slots);
  return slots[0];
}

void GROAT_LIBRARY(release)(groat_handle *handle) { groat_release_handle((void *)GROAT_STATE, handle); }

void *GROAT_LIBRARY(elements)(groat_handle *sequence, size_t *length) {
  *length = groat_length(sequence->word);
  return groat_bytes(sequence->word);
}
