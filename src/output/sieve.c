#include "output/sieve.h"

#include <string.h>
#include <sys/param.h>

#include "output/avx2.h"

static uint64_t first_bytes(const char *text, size_t size)
{
    uint64_t bytes = 0;
    if (size >= sizeof bytes)
        memcpy(&bytes, text, sizeof bytes);
    else
        memcpy(&bytes, text, size);
    return bytes;
}

static size_t pair_of(uint64_t bytes)
{
    return (bytes & 31) | (bytes >> 3 & 31 << 5);
}

static inline uint64_t slot_of(const struct sieve *sieve, uint64_t bytes)
{
    uint64_t caseless = bytes | 0x2020202020202020;
    return (caseless << sieve->unhashed_bits[pair_of(bytes)]) * 0x9e3779b97f4a7c15 >> 49;
}

static inline uint64_t hash_passes(const struct sieve *sieve, const char *text, size_t size)
{
    uint64_t slot = slot_of(sieve, first_bytes(text, size));
    return sieve->slots[slot / 64] >> slot % 64 & 1;
}

void sieve_announce(struct sieve *sieve, const char *word, size_t size)
{
    for (uint64_t second = 0; second < (size == 1 ? 32 : 1); second++) {
        uint8_t *unhashed = &sieve->unhashed_bits[pair_of(first_bytes(word, size) | second << 8)];
        *unhashed = (uint8_t)MAX(*unhashed, 64 - 8 * MIN(size, 8));
    }
}

void sieve_add(struct sieve *sieve, const char *word, size_t size, unsigned bucket)
{
    uint64_t slot = slot_of(sieve, first_bytes(word, size));
    uint8_t bit = (uint8_t)(1U << bucket % 8);
    sieve->slots[slot / 64] |= UINT64_C(1) << slot % 64;
    for (size_t i = 0; i < SIEVE_DEPTH; i++) {
        uint8_t *low = bucket < 8 ? sieve->low[i] : sieve->low2[i],
                *high = bucket < 8 ? sieve->high[i] : sieve->high2[i];
        for (size_t any = 0; i >= size && any < 16; any++) {
            low[any] |= bit;
            high[any] |= bit;
        }
        if (i >= size)
            continue;
        uint8_t byte = (uint8_t)word[i];
        low[byte & 15] |= bit;
        high[byte >> 4] |= bit;
        if ((unsigned)((byte | 0x20) - 'a') < 26)
            high[(byte ^ 0x20) >> 4] |= bit;
    }
}

#ifdef AVX2
AVX2 static inline uint64_t test_vector(const struct sieve *sieve, const char *text)
{
    __m256i first = EVERY(-1), second = first;
#pragma GCC unroll 4
    for (size_t i = 0; i < SIEVE_DEPTH; i++) {
        __m256i low = LOAD(text + i) & EVERY(15), high = HIGH_HALVES(LOAD(text + i));
        first &= _mm256_shuffle_epi8(TABLE(sieve->low[i]), low) &
                 _mm256_shuffle_epi8(TABLE(sieve->high[i]), high);
        second &= _mm256_shuffle_epi8(TABLE(sieve->low2[i]), low) &
                  _mm256_shuffle_epi8(TABLE(sieve->high2[i]), high);
    }
    return ~ZEROS(first | second);
}

AVX2 static size_t skip_vectors(const struct sieve *sieve, const char *text, size_t size, size_t at)
{
    enum { STEP = 2 * VECTOR_SIZE, KEY = 8 };
    for (; at + STEP + KEY <= size; at += STEP) {
        uint64_t places =
            test_vector(sieve, text + at) | test_vector(sieve, text + at + VECTOR_SIZE) << 32;
        for (uint64_t rest = places; rest; rest &= rest - 1)
            if (hash_passes(sieve, text + at + _tzcnt_u64(rest), KEY))
                return at + _tzcnt_u64(rest);
    }
    return at;
}
#endif

size_t sieve_find(const struct sieve *sieve, const char *text, size_t size, size_t from)
{
    size_t at = WITH_VECTORS(skip_vectors(sieve, text, size, from), from);
    while (at < size && !hash_passes(sieve, text + at, size - at))
        at++;
    return at;
}
