#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

/* One malloc a block, so that sanitizers see the bounds of each. */
struct block {
    struct block *older;
    max_align_t data[];
};

static struct block *newest;

void *must_allocate(void *pointer)
{
    if (!pointer)
        abort();
    return pointer;
}

void *arena_alloc(size_t size)
{
    struct block *block = must_allocate(calloc(1, sizeof *block + size));
    block->older = newest;
    newest = block;
    return block->data;
}

char *arena_copy_n(const char *bytes, size_t size)
{
    char *copy = arena_alloc(size + 1);
    if (size)
        memcpy(copy, bytes, size);
    return copy;
}

char *arena_copy(const char *text)
{
    return arena_copy_n(text, strlen(text));
}

void *arena_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count + 1 < *capacity)
        return items;
    *capacity = count < 4 ? 8 : count * 4;
    void *larger = arena_alloc(*capacity * item_size);
    if (items)
        memcpy(larger, items, count * item_size);
    return larger;
}

const void *arena_mark(void)
{
    return newest;
}

void arena_release(const void *mark)
{
    while (newest != mark) {
        struct block *older = newest->older;
        free(newest);
        newest = older;
    }
}
