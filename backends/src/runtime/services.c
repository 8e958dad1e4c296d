/* Sequences, arguments and the text of numbers.

   A service that calls the C library first makes sure of its stack, so that no overflow leaves a lock held. */

#include "system.h"

GROAT_API ptr groat_new_sequence(void *state, u64 length, u64 stride, i32 kind) {
  groat_runtime *rt = state;
  u64 bytes;
  if (__builtin_mul_overflow(length, stride, &bytes) || bytes >> 60) groat_trap(rt, "out of memory");
  bytes = (bytes + 15) & ~(u64)7;
  groat_run *run = bytes <= GROAT_MAX_INLINE_BYTES ? &rt->runs[bytes / 8 - 1][kind] : 0;
  ptr sequence;
  if (run && run->cursor + bytes <= run->limit) sequence = (ptr)run->cursor, run->cursor += bytes;
  else sequence = groat_allocate(rt, bytes, kind);
  *(groat_word *)sequence = length;
  return sequence;
}

GROAT_API void groat_move(void *rt, void *to, void *from, u64 bytes) {
  (void)rt;
  memmove(to, from, bytes);
}

static ptr groat_new_string(void *rt, const char *text, u64 length) {
  ptr string = groat_new_sequence(rt, length, 1, GROAT_PLAIN);
  memcpy(groat_bytes(string), text, length);
  return string;
}

GROAT_API i64 groat_arg_count(void *rt) { return ((groat_runtime *)rt)->arg_count; }

GROAT_API ptr groat_arg(void *rt, i64 index) {
  const char *arg = ((groat_runtime *)rt)->args[index];
  return groat_new_string(rt, arg, strlen(arg));
}

GROAT_API double groat_clock(void *rt) {
  struct timespec now;
  groat_before_extern(rt);
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

GROAT_API ptr groat_format_int(void *rt, i64 number) {
  char text[20], *end = text + sizeof text, *start = end;
  u64 magnitude = number < 0 ? -(u64)number : (u64)number;
  do *--start = (char)('0' + magnitude % 10);
  while (magnitude /= 10);
  if (number < 0) *--start = '-';
  return groat_new_string(rt, start, end - start);
}

/* Makes this thread read and write numbers as C does, and gives the host's locale to go back to. */
static locale_t groat_use_c_locale(groat_runtime *rt) {
  groat_before_extern(rt);
  if (!rt->c_locale && !(rt->c_locale = newlocale(LC_ALL_MASK, "C", 0))) groat_trap(rt, "out of memory");
  return uselocale(rt->c_locale);
}

GROAT_API ptr groat_format_float(void *rt, double number, i64 precision, i32 conversion) {
  if (number != number) return groat_new_string(rt, "nan", 3);
  char text[512]; /* A sign, 309 digits, a point and 100 more. */
  int digits = precision < 0 ? 0 : precision > 100 ? 100 : (int)precision;
  const char *format = conversion == 'f' ? "%.*f" : conversion == 'e' ? "%.*e" : "%.*g";
  locale_t hosts = groat_use_c_locale(rt);
  int length = snprintf(text, sizeof text, format, digits, number);
  uselocale(hosts);
  return groat_new_string(rt, text, length);
}

static const char *groat_skip_sign(const char *text, const char *end) {
  return text + (text < end && (*text == '+' || *text == '-'));
}

static const char *groat_skip_digits(const char *text, const char *end) {
  while (text < end && *text >= '0' && *text <= '9') text++;
  return text;
}

GROAT_API _Bool groat_parse_int(void *rt, void *string, void *result) {
  const char *text = groat_bytes(string), *end = text + groat_length(string), *digit = groat_skip_sign(text, end);
  _Bool valid = digit < end && groat_skip_digits(digit, end) == end;
  i64 number = 0;
  for (; valid && digit < end; digit++) {
    i64 value = *text == '-' ? '0' - *digit : *digit - '0';
    valid = !__builtin_mul_overflow(number, (i64)10, &number) && !__builtin_add_overflow(number, value, &number);
  }
  (void)rt;
  *(groat_word *)result = valid ? number : 0;
  return valid;
}

/* Whether the text is this word, in either case. */
static _Bool groat_spells(const char *text, const char *end, const char *word) {
  while (text < end && *word && (*text | 0x20) == *word) text++, word++;
  return text == end && !*word;
}

/* strtod accepts more than the IR does: spaces, hexadecimal and the payload of a NaN. */
static _Bool groat_is_float(const char *text, const char *end) {
  text = groat_skip_sign(text, end);
  if (groat_spells(text, end, "inf") || groat_spells(text, end, "infinity") || groat_spells(text, end, "nan")) return 1;
  const char *rest = groat_skip_digits(text, end);
  _Bool point = rest < end && *rest == '.';
  if (point) rest = groat_skip_digits(rest + 1, end);
  if (rest - text == point) return 0;
  if (rest == end) return 1;
  const char *exponent = groat_skip_sign(rest + 1, end);
  return (*rest == 'e' || *rest == 'E') && exponent < end && groat_skip_digits(exponent, end) == end;
}

GROAT_API _Bool groat_parse_float(void *rt, void *string, void *result) {
  _Bool valid = groat_is_float(groat_bytes(string), groat_bytes(string) + groat_length(string));
  double number = 0;
  if (valid) {
    locale_t hosts = groat_use_c_locale(rt);
    char *text = strndup(groat_bytes(string), groat_length(string));
    if (text) number = strtod(text, 0);
    uselocale(hosts);
    if (!text) groat_trap(rt, "out of memory");
    free(text);
  }
  memcpy(result, &number, sizeof number);
  return valid;
}
