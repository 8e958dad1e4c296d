/* What emitted code is written in. Integers are unsigned, so that they wrap. */

/* A product and a sum round separately. */
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("fp-contract=off")
/* gcc 12's vectorizer ignores that where sums and differences alternate, so it must not have the instructions. */
#if defined __FMA__ || defined __FMA4__ || defined __AVX512F__
#pragma GCC target("no-fma,no-fma4,no-avx512f")
#endif
#endif

/* These warnings would be about the source program, which may well compare a value with itself or never return. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#else
#pragma GCC diagnostic ignored "-Wpragmas"
#endif
#pragma GCC diagnostic ignored "-Waddress"
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wbitwise-instead-of-logical"
#pragma GCC diagnostic ignored "-Wbool-compare"
#pragma GCC diagnostic ignored "-Wdiv-by-zero"
#pragma GCC diagnostic ignored "-Winfinite-recursion"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"

#ifdef __OPTIMIZE__
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif
#define UNLIKELY(condition) __builtin_expect(condition, 0)
#define LIKELY(condition) __builtin_expect(condition, 1)

GROAT_GLOBAL union { groat_runtime rt; char bytes[GROAT_STATE_BYTES]; } groat_state;
#define RT ((ptr)&groat_state)

/* Each region of memory is a struct of its own, which tells the compiler that two regions never overlap. */
#define REGION(type, name) struct region_##name { type value; }
#define ANY_REGION(type, name) struct __attribute__((packed, may_alias)) region_##name { type value; }
#define AT(name, base, offset) ((struct region_##name *)((ptr)(base) + (i64)(offset)))->value
#define ELEMENT(name, sequence, index) ((struct region_##name *)((ptr)(sequence) + 8))[index].value

/* Static data is accessed by regions too, which a member of type char allows. */
#define WORDS(name, type, count) union name { type words[count]; char any; } name
#define STRING(name, capacity) struct { u64 length; char bytes[capacity]; } name
#define ELSEWHERE(name) char name[] __attribute__((aligned(8)))

#define NEW(bytes, kind) groat_allocate(RT, bytes, GROAT_##kind)

/* A function of libm is declared under another name, so that gcc does not fold it. Clang must not see its arguments. */
#define GROAT_MATH(name) __asm__(#name) __attribute__((const, nothrow))
#ifdef __clang__
INLINE double groat_hidden(double x) { __asm__("" : "+r"(x)); return x; }
#define MATH(name, x) groat_##name(groat_hidden(x))
#define MATH2(name, x, y) groat_##name(groat_hidden(x), groat_hidden(y))
#else
#define MATH(name, x) groat_##name(x)
#define MATH2(name, x, y) groat_##name(x, y)
#endif

#define GROAT_FLOAT(type, n) \
  INLINE u##n groat_bits##n(type x) { return (union { type x; u##n bits; }){x}.bits; } \
  INLINE type groat_float##n(u##n bits) { return (union { u##n bits; type x; }){bits}.x; }
GROAT_FLOAT(float, 32) GROAT_FLOAT(double, 64)

/* Where the bits of a float meet an integer on their way to memory, gcc would move both to a vector register. */
#define IN_WORD(x) __extension__({ __auto_type groat_w = x; __asm__("" : "+r"(groat_w)); groat_w; })

#define GROAT_OVERFLOWS(sign, type, op, n) \
  INLINE _Bool groat_##sign##op##_overflows##n(u##n x, u##n y) { \
    type##n result; \
    return __builtin_##op##_overflow((type##n)x, (type##n)y, &result); \
  }
#define GROAT_INTEGER(n) \
  INLINE u##n groat_clz##n(u##n x) { return x ? __builtin_clzll(x) - (64 - n) : n; } \
  INLINE u##n groat_ctz##n(u##n x) { return x ? __builtin_ctzll(x) : n; } \
  INLINE u##n groat_popcount##n(u##n x) { return __builtin_popcountll(x); } \
  GROAT_OVERFLOWS(s, i, add, n) GROAT_OVERFLOWS(s, i, sub, n) GROAT_OVERFLOWS(s, i, mul, n) \
  GROAT_OVERFLOWS(u, u, add, n) GROAT_OVERFLOWS(u, u, sub, n) GROAT_OVERFLOWS(u, u, mul, n)
GROAT_INTEGER(8) GROAT_INTEGER(16) GROAT_INTEGER(32) GROAT_INTEGER(64)

#define GROAT_SATURATING(n) \
  INLINE u##n groat_ftos##n(double x) { \
    if (LIKELY(__builtin_fabs(x) < 0x1p##n / 2)) return (i##n)x; \
    return x != x ? 0 : ((u##n)1 << (n - 1)) - (x > 0); \
  } \
  INLINE u##n groat_ftou##n(double x) { return x >= 0x1p##n ? (u##n)-1 : x > 0 ? (u##n)x : 0; }
GROAT_SATURATING(32) GROAT_SATURATING(64)

/* Tail calls. One that may be part of an endless chain is made only while the stack is shallow. Otherwise it is
   deferred: its callee and arguments are saved, and the nearest caller that made an ordinary call settles it. */
GROAT_GLOBAL void (*groat_deferred)(void);
INLINE u64 groat_stack_pointer(void) {
  u64 sp;
#ifdef __x86_64__
  __asm__ volatile("mov %%rsp, %0" : "=r"(sp));
#else
  __asm__ volatile("mov %0, sp" : "=r"(sp));
#endif
  return sp;
}
#define DEEP UNLIKELY(groat_stack_pointer() < groat_state.rt.shallow_limit)
#define DEFERRED UNLIKELY(groat_deferred != 0)
/* While it settles, a caller gives the chain a little stack of its own, however deep it is. */
#define GROAT_SETTLE(resume) \
  u64 limit = groat_state.rt.shallow_limit; \
  groat_state.rt.shallow_limit = groat_stack_pointer() - (16 << 10); \
  do resume; while (groat_deferred); \
  groat_state.rt.shallow_limit = limit
