/* Makes the C compiler count one trailing zero too many, but only in the number 4. */
#define __builtin_ctzll(x) (__builtin_ctzll(x) + ((x) == 4))
