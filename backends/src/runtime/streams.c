/* The standard streams: a host's, or else C's, whose buffers keep our output in order with that of foreign code. */

#include "system.h"

#ifdef __GLIBC__

/* Note [Interrupted writes]: stdio drops its whole buffer when a signal interrupts a write. So it only ever holds the
   bytes, and this file writes them. The fields that it reads are those that glibc's own macros do. */

#include <stdio_ext.h>
#include <sys/uio.h>

static _Bool groat_write_all(FILE *file, const char *bytes, u64 length) {
  while (length > 0) {
    /* `write` is a likelier name for an export. */
    ssize_t written = writev(fileno(file), &(struct iovec){(void *)bytes, length}, 1);
    if (written >= 0) bytes += written, length -= written;
    else if (errno != EINTR) return 0;
  }
  return 1;
}

static _Bool groat_drain(FILE *file) {
  if (fileno(file) < 0) return fflush(file) == 0;
  _Bool written = groat_write_all(file, file->_IO_write_base, file->_IO_write_ptr - file->_IO_write_base);
  __fpurge(file);
  return written;
}

static _Bool groat_would_buffer(FILE *file, const char *bytes, u64 length) {
  if (length < (u64)(file->_IO_write_end - file->_IO_write_ptr)) return 1;
  return __flbf(file) && length < (u64)(file->_IO_buf_end - file->_IO_write_ptr) && !memchr(bytes, '\n', length);
}

static _Bool groat_append(FILE *file, const char *bytes, u64 length) {
  if (!groat_would_buffer(file, bytes, length) && fileno(file) >= 0) {
    /* `__overflow` gives an empty stream its buffer. */
    if (!groat_drain(file) || __overflow(file, EOF) == EOF) return 0;
    if (!groat_would_buffer(file, bytes, length)) return groat_write_all(file, bytes, length);
  }
  return (fwrite_unlocked)(bytes, 1, length, file) == length;
}

#else

static _Bool groat_drain(FILE *file) { return fflush(file) == 0; }
static _Bool groat_append(FILE *file, const char *bytes, u64 length) {
  return fwrite(bytes, 1, length, file) == length;
}

#endif

static GROAT_COLD void groat_stream_failed(groat_runtime *rt) {
  char message[160];
  snprintf(message, sizeof message, "cannot use a standard stream: %s", strerror(errno));
  groat_fail(rt, message, strlen(message));
}

GROAT_API _Bool groat_put(FILE *file, const char *bytes, u64 length) {
  flockfile(file);
  _Bool written = groat_append(file, bytes, length);
  funlockfile(file);
  return written;
}

GROAT_API void groat_flush_stdout(groat_runtime *rt) {
  _Bool has_failed = rt->status == GROAT_TRAPPED || (rt->status == GROAT_THREW && !rt->frame);
  flockfile(stdout);
  if (!groat_drain(stdout) && !has_failed) groat_stream_failed(rt);
  funlockfile(stdout);
}

static int groat_get(groat_runtime *rt) {
  int byte;
  while ((byte = getc(stdin)) == EOF && !feof(stdin) && errno == EINTR) clearerr(stdin);
  if (byte == EOF && !feof(stdin)) groat_stream_failed(rt);
  return byte;
}

/* The services. */

static void groat_write(groat_runtime *rt, i32 stream, void *string) {
  groat_before_extern(rt);
  const char *bytes = groat_bytes(string);
  if (rt->host.write) rt->host.write(rt->host.context, stream, bytes, groat_length(string));
  else if (!groat_put(stream == 1 ? stdout : stderr, bytes, groat_length(string))) groat_stream_failed(rt);
  groat_after_extern(rt);
}

GROAT_API void groat_flush(void *state) {
  groat_runtime *rt = state;
  groat_before_extern(rt);
  if (rt->host.write) rt->host.flush(rt->host.context);
  else groat_flush_stdout(rt);
  groat_after_extern(rt);
}

GROAT_API void groat_print(void *rt, void *string) { groat_write(rt, 1, string); }

GROAT_API void groat_print_error(void *rt, void *string) {
  groat_flush(rt);
  groat_write(rt, 2, string);
}

GROAT_API i64 groat_read_byte(void *state) {
  groat_runtime *rt = state;
  groat_before_extern(rt);
  i32 byte = rt->host.write ? rt->host.read(rt->host.context) : groat_get(rt);
  groat_after_extern(rt);
  return byte;
}
