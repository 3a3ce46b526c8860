/*
 * Finds where one of many words may start, in any letter case. A vector test of four bytes passes
 * about one place in fifty; a hash of up to eight bytes then passes almost none but the words.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SIEVE_DEPTH = 4, SIEVE_BUCKETS = 16, SIEVE_SLOTS = 1 << 15 };

struct sieve {
    /* For each byte: the buckets that allow each value of its low half, and of its high half. */
    struct nibbles {
        uint8_t low[16], high[16];
    } allowed[SIEVE_DEPTH][SIEVE_BUCKETS / 8];
    /* By the first two bytes: what the shortest such word lacks of eight. */
    uint8_t unhashed_bits[1024];
    uint64_t slots[SIEVE_SLOTS / 64];
};

/* Every word must be announced before any is added. Words in one bucket should be alike. */
void sieve_announce(struct sieve *sieve, const char *word, size_t size);
void sieve_add(struct sieve *sieve, const char *word, size_t size, unsigned bucket);
/* The first place at or after `from` that passes, or `size`. */
size_t sieve_find(const struct sieve *sieve, const char *text, size_t size, size_t from);
