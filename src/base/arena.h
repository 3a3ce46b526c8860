/*
 * Memory that lives as long as the job at hand: options, plans, results. A tsjail process does one
 * job, so nothing here is freed piecemeal. Long loops bracket each round with mark and release.
 * Running out of memory aborts, which ends the jail too.
 */
#pragma once

#include <stddef.h>

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

void *must_allocate(void *pointer) __attribute__((returns_nonnull));

void *arena_alloc(size_t size) __attribute__((returns_nonnull)); /* zeroed */
char *arena_copy(const char *text);
char *arena_copy_n(const char *bytes, size_t size);
char *arena_format(const char *format, ...) PRINTF_LIKE(1);
const void *arena_mark(void);
void arena_release(const void *mark);

/* A growing array. One zeroed item always follows the last, so a list of strings is an argv. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }

#define APPEND(list, ...)                                                                          \
    do {                                                                                           \
        (list)->items = arena_grow((list)->items, (list)->count, &(list)->capacity,                \
                                   sizeof(__typeof__(*(list)->items)));                            \
        (list)->items[(list)->count] = (__VA_ARGS__);                                              \
        (list)->count++;                                                                           \
    } while (0)

#define FOR_EACH(item, list)                                                                       \
    for (__typeof__(*(list)->items) *(item) = (list)->items;                                       \
         (item) && (item) < (list)->items + (list)->count; (item)++)

#define APPEND_ALL(list, more)                                                                     \
    FOR_EACH(appended, more)                                                                       \
    APPEND(list, *appended)

void *arena_grow(void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

typedef LIST(const char *) strings;
