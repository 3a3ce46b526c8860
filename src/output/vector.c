#include "output/vector.h"
#include "output/avx2.h"

bool vector_portable_only;

/* Each of these covers whole vectors and says how far it got. The portable loop does the rest. */
#ifdef AVX2
#include <sys/param.h>
#include <sys/platform/x86.h>

bool vector_usable;

/* From what libc has already found: asking the CPU again is slow in a virtual machine. */
__attribute__((constructor)) static void detect_vectors(void)
{
    vector_usable = CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI1);
}

AVX2 static size_t count_vectors(const char *text, size_t size, size_t *count)
{
    enum { MOST_BEFORE_OVERFLOW = UINT8_MAX * VECTOR_SIZE };
    size_t at = 0, end = size - size % VECTOR_SIZE;
    while (at < end) {
        __m256i counts = EVERY(0); /* one in each byte; a match is -1 */
        size_t stop = MIN(end, at + MOST_BEFORE_OVERFLOW);
#pragma GCC unroll 4
        for (; at < stop; at += VECTOR_SIZE)
            counts = _mm256_sub_epi8(counts, _mm256_cmpeq_epi8(LOAD(text + at), EVERY('\n')));
        __m256i sums = _mm256_sad_epu8(counts, EVERY(0));
        *count += (size_t)(sums[0] + sums[1] + sums[2] + sums[3]);
    }
    return at;
}

AVX2 static size_t skip_plain(const char *text, size_t size)
{
    size_t at = 0;
#pragma GCC unroll 4
    for (; at < size - size % VECTOR_SIZE; at += VECTOR_SIZE) {
        __m256i bytes = LOAD(text + at);
        /* Signed, after adding 1: DEL and all above it turn negative. */
        uint32_t plain =
            MASK(_mm256_cmpgt_epi8(_mm256_add_epi8(bytes, EVERY(1)), EVERY(' ')) |
                 _mm256_cmpeq_epi8(bytes, EVERY('\n')) | _mm256_cmpeq_epi8(bytes, EVERY('\t')));
        if (~plain)
            return at + (size_t)__builtin_ctz(~plain);
    }
    return at;
}

AVX2 static size_t skip_not_base64(const char *text, size_t size)
{
    /* A bit for each row of ASCII that has some: 1 for +/, 2 for digits, 4 for A-O, 8 for P-Z. */
    static const uint8_t by_low[] = {10, 14, 14, 14, 14, 14, 14, 14, 14, 14, 12, 5, 4, 4, 4, 5};
    static const uint8_t by_high[] = {0, 0, 1, 2, 4, 8, 4, 8, 0, 0, 0, 0, 0, 0, 0, 0};
    size_t at = 0;
#pragma GCC unroll 4
    for (; at < size - size % VECTOR_SIZE; at += VECTOR_SIZE) {
        __m256i bytes = LOAD(text + at);
        if (!ZEROS(_mm256_shuffle_epi8(TABLE(by_low), bytes) &
                   _mm256_shuffle_epi8(TABLE(by_high), HIGH_HALVES(bytes))))
            break;
    }
    return at;
}

#endif

size_t count_newlines(const char *text, size_t size)
{
    size_t count = 0;
    for (size_t at = WITH_VECTORS(count_vectors(text, size, &count), 0); at < size; at++)
        count += text[at] == '\n';
    return count;
}

size_t plain_prefix(const char *text, size_t size)
{
    size_t at = WITH_VECTORS(skip_plain(text, size), 0);
    while (at < size && ((unsigned)(text[at] - ' ') < 95 || text[at] == '\n' || text[at] == '\t'))
        at++;
    return at;
}

size_t find_base64_block(const char *text, size_t size)
{
    for (size_t at = WITH_VECTORS(skip_not_base64(text, size), 0); at + VECTOR_SIZE <= size;
         at += VECTOR_SIZE) {
        size_t run = 0;
        while (run < VECTOR_SIZE && is_base64(text[at + run]))
            run++;
        if (run == VECTOR_SIZE)
            return at;
    }
    return size;
}
