/* The built-in collector: non-moving mark and sweep. Its roots are the root stack, static data and handles.

   The heap is one reserved range, cut into pages. A page holds objects of one size and kind, or part of a large
   object. Objects have no headers: sizes and mark bits are in a table beside the heap. Sweeping is only a search of
   those bits for the next run of unmarked objects, from which compiled code then allocates by itself.

   Note [No stale words]: any word of a scanned object that points into the heap counts as a pointer. So such an object
   starts as zeros. Otherwise its padding, or a field that a `rec` group has yet to fill, would keep alive whatever the
   last object there pointed to.

   Note [Generations without a barrier]: marks stay set after a collection, and a minor collection does not look past
   a marked object. That is sound for a frozen object, which cannot point to a younger one. Marked mutable objects are
   scanned again each time, as roots. Collections are spaced in proportion to all that they must scan, so a heap that is
   mostly mutable costs what plain mark and sweep would. A major collection clears the marks first. */

#include "system.h"

enum {
  GROAT_PAGE_SHIFT = 16,
  GROAT_PAGE_BYTES = 1 << GROAT_PAGE_SHIFT,
  GROAT_MAX_CLASS_BYTES = GROAT_PAGE_BYTES / 2,
  GROAT_INLINE_CLASSES = GROAT_MAX_INLINE_BYTES / 8,
  GROAT_CLASSES = GROAT_INLINE_CLASSES + 7 * 8, /* Eight for each doubling past the inline sizes. */
  GROAT_RUN_BYTES = 8 << 10,
  GROAT_SCAN_BYTES = 1 << 10, /* A larger object is scanned in pieces, which keeps the mark stack short. */
  GROAT_MIN_NURSERY_BYTES = 1 << 20,
  GROAT_MAX_NURSERY_BYTES = 32 << 20,
  GROAT_MIN_GROWTH_BYTES = 4 << 20
};

/* What a page is used for. The first page of an object has GROAT_IN_USE plus the kind of its objects. */
enum { GROAT_FREE, GROAT_CONTINUED, GROAT_IN_USE };

typedef struct groat_page {
  u32 reciprocal; /* Divides an offset in the page by the size. It is 0 for a large object. */
  u32 count;      /* How many objects it has. The mark after the last is always set. */
  u64 size;       /* Of one object. On a continued page: how many pages back the object starts. */
  u32 searched;   /* The objects before this one have been offered since the last collection. */
  u32 touched;    /* Those from this one on have never been. */
  struct groat_page *next;
  u64 marks[GROAT_PAGE_BYTES / 8 / 64 + 1];
} groat_page;

typedef struct {
  groat_run run; /* For sizes that have none in the groat_runtime. */
  groat_page *current, *spare;
} groat_class;

typedef struct { groat_span *items; u64 count, capacity; } groat_spans;

typedef struct {
  ptr mapping, base;
  u64 mapping_bytes;
  groat_page *pages;
  u8 *uses;
  u64 page_count, page_limit;
  u64 next_page, next_span; /* Where the searches for one free page, and for several, go on. */
  groat_page *young;        /* The pages allocated from since the last collection. */
  groat_spans roots, pending;
  u64 allocated, budget, nursery; /* Bytes since the last collection, until the next, and at least until the next. */
  u64 marked, major_at;
  groat_class classes[GROAT_CLASSES][GROAT_KINDS];
} groat_heap;

static u64 groat_max(u64 a, u64 b) { return a > b ? a : b; }
static u64 groat_min(u64 a, u64 b) { return a < b ? a : b; }

static GROAT_COLD _Bool groat_grow(groat_spans *spans) {
  u64 capacity = groat_max(2 * spans->capacity, 2 * GROAT_SCAN_BYTES);
  groat_span *items = realloc(spans->items, capacity * sizeof *items);
  if (items) spans->items = items, spans->capacity = capacity;
  return items != 0;
}

/* Pages. */

static GROAT_COLD groat_heap *groat_heap_of(groat_runtime *rt) {
  if (!rt->collector) rt->collector = calloc(1, sizeof(groat_heap));
  return rt->collector;
}

/* The heap may grow as large as the machine's memory, so that a hopeless request traps instead of being killed. */
static GROAT_COLD void groat_reserve_heap(groat_runtime *rt) {
  groat_heap *heap = groat_heap_of(rt);
  u64 bytes = groat_share_of_addresses((u64)sysconf(_SC_PHYS_PAGES) * (u64)sysconf(_SC_PAGESIZE), 10);
  ptr mapping = heap ? groat_reserve(&bytes, 4 << 20, PROT_READ | PROT_WRITE) : 0;
  if (!mapping) groat_trap(rt, "out of memory");
  heap->mapping = mapping, heap->mapping_bytes = bytes;
  heap->page_limit = bytes / (GROAT_PAGE_BYTES + sizeof(groat_page) + 1);
  heap->base = mapping;
  heap->pages = (groat_page *)(mapping + (heap->page_limit << GROAT_PAGE_SHIFT));
  heap->uses = (u8 *)(heap->pages + heap->page_limit);
  heap->budget = heap->nursery = GROAT_MIN_NURSERY_BYTES;
}

static ptr groat_page_start(groat_heap *heap, groat_page *page) {
  return heap->base + ((u64)(page - heap->pages) << GROAT_PAGE_SHIFT);
}

static u64 groat_pages_for(u64 bytes) { return (bytes + GROAT_PAGE_BYTES - 1) >> GROAT_PAGE_SHIFT; }

/* The first page from `index` on that has this use, or else the number of pages. */
static u64 groat_find_use(groat_heap *heap, u64 index, u8 use) {
  u8 *found = memchr(heap->uses + index, use, heap->page_count - index);
  return found ? (u64)(found - heap->uses) : heap->page_count;
}

static void groat_clear_marks(groat_page *page) {
  memset(page->marks, 0, page->count / 64 * 8);
  page->marks[page->count / 64] = (u64)1 << page->count % 64;
}

/* The first object from `index` on that is marked, or that is not, or else the number of objects. */
static u32 groat_find_mark(groat_page *page, u32 index, _Bool marked) {
  for (; index < page->count; index = (index | 63) + 1) {
    u64 bits = (marked ? page->marks[index / 64] : ~page->marks[index / 64]) >> index % 64;
    if (bits) return groat_min(index + __builtin_ctzll(bits), page->count);
  }
  return page->count;
}

/* Takes the lowest free pages that hold an object of this size, so that memory which is in the cache is used again. */
static groat_page *groat_take_pages(groat_heap *heap, u64 size, i32 kind) {
  u64 wanted = groat_pages_for(size), *search = wanted == 1 ? &heap->next_page : &heap->next_span, first, end = *search;
  do {
    first = end = groat_find_use(heap, end, GROAT_FREE);
    while (end < heap->page_count && end - first < wanted && heap->uses[end] == GROAT_FREE) end++;
  } while (end < heap->page_count && end - first < wanted);
  if (wanted > heap->page_limit - first) return 0;
  *search = first + wanted;
  heap->page_count = groat_max(heap->page_count, first + wanted);
  for (u64 i = 1; i < wanted; i++) heap->uses[first + i] = GROAT_CONTINUED, heap->pages[first + i].size = i;
  heap->uses[first] = GROAT_IN_USE + kind;
  groat_page *page = &heap->pages[first];
  _Bool large = size > GROAT_MAX_CLASS_BYTES;
  page->size = size, page->count = large ? 1 : GROAT_PAGE_BYTES / size;
  page->reciprocal = large ? 0 : ((u64)1 << 32) / size + 1;
  page->searched = page->touched = 0;
  groat_clear_marks(page);
  return page;
}

/* The class of objects of `*bytes`, which is rounded up to its size. */
static groat_class *groat_class_of(groat_heap *heap, u64 *bytes, i32 kind) {
  if (*bytes <= GROAT_MAX_INLINE_BYTES) return &heap->classes[*bytes / 8 - 1][kind];
  int shift = 60 - __builtin_clzll(*bytes - 1);
  u64 steps = (*bytes - 1) >> shift;
  *bytes = (steps + 1) << shift;
  return &heap->classes[GROAT_INLINE_CLASSES + (shift - 5) * 8 + steps - 8][kind];
}

/* Marking. */

/* Marks all that a span reaches. */
static void groat_mark(groat_runtime *rt, groat_heap *heap, groat_span span) {
  ptr base = heap->base;
  u64 extent = heap->page_count << GROAT_PAGE_SHIFT, marked = 0, depth = 0;
  groat_page *pages = heap->pages;
  u8 *uses = heap->uses;
  for (;;) {
    if (heap->pending.capacity - depth <= GROAT_SCAN_BYTES / 8 && !groat_grow(&heap->pending)) {
      heap->major_at = 0; /* The marks are incomplete, so no minor collection may rely on them. */
      groat_trap(rt, "out of memory");
    }
    groat_span *pending = heap->pending.items;
    if (span.bytes > GROAT_SCAN_BYTES) {
      pending[depth++] = (groat_span){span.start + GROAT_SCAN_BYTES, span.bytes - GROAT_SCAN_BYTES};
      span.bytes = GROAT_SCAN_BYTES;
    }
    for (groat_word *word = (groat_word *)span.start, *end = word + span.bytes / 8; word < end; word++) {
      u64 offset = *word - (u64)base, number = offset >> GROAT_PAGE_SHIFT;
      if (offset >= extent) continue;
      if (__builtin_expect(uses[number] < GROAT_IN_USE, 0)) {
        if (uses[number] == GROAT_FREE) continue;
        number -= pages[number].size;
      }
      groat_page *page = &pages[number];
      u64 index = offset % GROAT_PAGE_BYTES * page->reciprocal >> 32, bit = (u64)1 << index % 64, size = page->size;
      if (page->marks[index / 64] & bit) continue;
      page->marks[index / 64] |= bit;
      marked += size;
      if (uses[number] == GROAT_IN_USE + GROAT_PLAIN) continue;
      pending[depth++] = (groat_span){base + (number << GROAT_PAGE_SHIFT) + index * size, size};
    }
    if (depth == 0) break;
    span = pending[--depth];
  }
  heap->marked += marked;
}

/* Gives the size of the marked mutable objects, and if asked marks what they reach. */
static u64 groat_visit_mutable(groat_runtime *rt, groat_heap *heap, _Bool mark) {
  u64 bytes = 0;
  for (u64 i = 0; (i = groat_find_use(heap, i, GROAT_IN_USE + GROAT_MUTABLE)) < heap->page_count; i++) {
    groat_page *page = &heap->pages[i];
    for (u32 first, end = 0; (first = groat_find_mark(page, end, 1)) < page->count;) {
      end = groat_find_mark(page, first, 0);
      groat_span span = {groat_page_start(heap, page) + first * page->size, (end - first) * page->size};
      if (mark) groat_mark(rt, heap, span);
      bytes += span.bytes;
    }
  }
  return bytes;
}

/* Collection. */

/* Frees a page without marks, and offers again one that has a useful amount of room. */
static void groat_sweep(groat_runtime *rt, groat_heap *heap, groat_page *page) {
  u64 number = page - heap->pages, size = page->size, live = 0;
  if (rt->settings->stress_collector) {
    for (u32 first, end = 0; (first = groat_find_mark(page, end, 0)) < page->touched;) {
      end = groat_min(groat_find_mark(page, first, 1), page->touched);
      memset(groat_page_start(heap, page) + first * size, 0xdb, (end - first) * size);
    }
  }
  for (u32 i = 0; i <= page->count / 64; i++) {
    if (page->marks[i]) live += __builtin_popcountll(page->marks[i]);
  }
  if (--live == 0) {
    memset(heap->uses + number, GROAT_FREE, groat_pages_for(size));
  } else if (8 * live <= 7 * page->count) {
    groat_class *class = groat_class_of(heap, &size, heap->uses[number] - GROAT_IN_USE);
    page->searched = 0, page->next = class->spare, class->spare = page;
  }
}

/* Sets how much may be allocated before the next collection, given what this one marked and the next must scan. */
static void groat_plan(groat_heap *heap, _Bool major, u64 survived, u64 roots) {
  if (!major || heap->major_at == 0) {
    if (survived > heap->allocated / 16) heap->nursery = groat_min(2 * heap->nursery, GROAT_MAX_NURSERY_BYTES);
    if (survived < heap->allocated / 128) heap->nursery = groat_max(heap->nursery / 2, GROAT_MIN_NURSERY_BYTES);
  }
  /* While next to nothing is live, every collection may as well be major: then dead objects keep no young ones. */
  if (major && heap->marked < GROAT_MIN_NURSERY_BYTES / 16) heap->major_at = 0;
  else if (major) heap->major_at = heap->marked + groat_max(heap->marked, GROAT_MIN_GROWTH_BYTES);
  heap->budget = groat_max(heap->nursery, groat_max(roots, groat_min(8 * roots, GROAT_MAX_NURSERY_BYTES)));
  heap->allocated = 0;
}

static __attribute__((noinline)) void groat_collect(groat_runtime *rt, _Bool major) {
  groat_heap *heap = rt->collector;
  memset(rt->runs, 0, sizeof rt->runs);
  for (int i = 0; i < GROAT_CLASSES; i++) {
    for (groat_class *class = heap->classes[i]; class < heap->classes[i] + GROAT_KINDS; class++) {
      *class = (groat_class){.spare = major ? 0 : class->spare};
    }
  }
  if (major) {
    heap->marked = 0;
    for (u64 i = 0; i < heap->page_count; i++) {
      if (heap->uses[i] >= GROAT_IN_USE) groat_clear_marks(&heap->pages[i]);
    }
  }
  u64 before = heap->marked, roots = rt->roots_top - rt->roots_low;
  if (!major) groat_visit_mutable(rt, heap, 1);
  groat_mark(rt, heap, (groat_span){rt->roots_low, roots});
  for (u64 i = 0; i < heap->roots.count; i++) {
    groat_mark(rt, heap, heap->roots.items[i]);
    roots += heap->roots.items[i].bytes;
  }
  if (major) {
    rt->peak_live_bytes = groat_max(rt->peak_live_bytes, heap->marked);
    for (u64 i = heap->page_count; i-- > 0;) {
      if (heap->uses[i] >= GROAT_IN_USE) groat_sweep(rt, heap, &heap->pages[i]);
    }
  } else {
    for (groat_page *page = heap->young, *next; page; page = next) next = page->next, groat_sweep(rt, heap, page);
  }
  heap->young = 0, heap->next_page = heap->next_span = 0;
  groat_plan(heap, major, heap->marked - before, roots + groat_visit_mutable(rt, heap, 0));
}

/* Allocation. */

static void groat_make_young(groat_heap *heap, groat_page *page) { page->next = heap->young, heap->young = page; }

/* Gives `run` at most `most` adjacent free objects of a class. It fails if the heap is full. */
static _Bool groat_refill(groat_heap *heap, groat_class *class, groat_run *run, u64 size, i32 kind, u32 most) {
  groat_page *page = class->current;
  u32 first;
  while (!page || (first = groat_find_mark(page, page->searched, 0)) == page->count) {
    if ((page = class->spare)) class->spare = page->next;
    else if (!(page = groat_take_pages(heap, size, kind))) return 0;
    groat_make_young(heap, class->current = page);
  }
  u32 end = first, last = groat_min(first + most, page->count);
  while (end < last && !(page->marks[end / 64] >> end % 64)) end = (end | 63) + 1;
  if (end < last) end = groat_find_mark(page, end, 1);
  page->searched = end = groat_min(end, last);
  page->touched = groat_max(page->touched, end);
  u64 start = (u64)groat_page_start(heap, page);
  *run = (groat_run){start + first * size, start + end * size};
  heap->allocated += run->limit - run->cursor;
  if (kind != GROAT_PLAIN) memset((ptr)run->cursor, 0, run->limit - run->cursor);
  return 1;
}

static ptr groat_try_allocate(groat_runtime *rt, groat_heap *heap, u64 bytes, i32 kind) {
  if (bytes > GROAT_MAX_CLASS_BYTES) {
    groat_page *page = groat_take_pages(heap, bytes, kind);
    if (!page) return 0;
    groat_make_young(heap, page);
    page->touched = 1, heap->allocated += groat_pages_for(bytes) << GROAT_PAGE_SHIFT;
    return kind == GROAT_PLAIN ? groat_page_start(heap, page) : memset(groat_page_start(heap, page), 0, bytes);
  }
  u64 size = bytes;
  groat_class *class = groat_class_of(heap, &size, kind);
  groat_run *run = size <= GROAT_MAX_INLINE_BYTES ? &rt->runs[size / 8 - 1][kind] : &class->run;
  u32 most = rt->settings->stress_collector ? 1 : GROAT_RUN_BYTES / (u32)size + 1;
  if (run->cursor + size > run->limit && !groat_refill(heap, class, run, size, kind, most)) return 0;
  ptr object = (ptr)run->cursor;
  run->cursor += size;
  return object;
}

GROAT_API __attribute__((noinline)) ptr groat_allocate(void *state, u64 bytes, i32 kind) {
  groat_runtime *rt = state;
  groat_before_extern(rt);
  if (!rt->collector || !((groat_heap *)rt->collector)->base) groat_reserve_heap(rt);
  groat_heap *heap = rt->collector;
  /* Starting a word late aligns the elements of a long sequence of numbers for vector instructions. */
  u64 skipped = kind == GROAT_PLAIN && bytes > GROAT_MAX_INLINE_BYTES ? 8 : 0;
  if (rt->settings->stress_collector) {
    groat_collect(rt, 0);
    groat_collect(rt, 1);
  } else if (heap->allocated + bytes > heap->budget) {
    /* A request that is large beside the heap is worth a search for old objects that it could replace. */
    groat_collect(rt, heap->marked >= heap->major_at || bytes > heap->marked / 2);
  }
  ptr object = groat_try_allocate(rt, heap, bytes + skipped, kind);
  if (!object) {
    groat_collect(rt, 1);
    object = groat_try_allocate(rt, heap, bytes + skipped, kind);
  }
  if (!object) groat_trap(rt, "out of memory");
  return object + skipped;
}

GROAT_API _Bool groat_add_roots(groat_runtime *rt, groat_span roots) {
  groat_heap *heap = groat_heap_of(rt);
  if (!heap || (heap->roots.count == heap->roots.capacity && !groat_grow(&heap->roots))) return 0;
  heap->roots.items[heap->roots.count++] = roots;
  return 1;
}

GROAT_API void groat_show_roots(void *state) {
  groat_runtime *rt = state;
  rt->roots_shown = rt->roots_high;
}

GROAT_API void groat_with_heap(groat_runtime *rt, void (*run)(void *), void *argument) {
  (void)rt;
  run(argument);
}

GROAT_API void groat_free_heap(groat_runtime *rt) {
  groat_heap *heap = rt->collector;
  if (!heap) return;
  if (heap->mapping) munmap(heap->mapping, heap->mapping_bytes);
  free(heap->roots.items);
  free(heap->pending.items);
  free(heap);
  rt->collector = 0;
}
