#include "base/arena.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#ifdef TSJAIL_SANITIZED
enum { CHUNK_SIZE = 0 }; /* a chunk for each block, so that sanitizers see its bounds */
#else
enum { CHUNK_SIZE = 1 << 20 }; /* large enough to be mapped afresh, and so zeroed only when used */
#endif

/* What lies past `used` is always zero. */
enum { PAGE = 4096, USUAL_USE = 128 << 10 };

struct chunk {
    struct chunk *older;
    size_t size, used;
    alignas(max_align_t) char data[];
};

static struct chunk *newest;
static struct chunk *spare; /* kept, so that a loop does not map and unmap a chunk in each round */

void *must_allocate(void *pointer)
{
    if (!pointer)
        abort();
    return pointer;
}

static void add_chunk(size_t least)
{
    size_t size = MAX(least, CHUNK_SIZE);
    struct chunk *chunk = spare;
    if (chunk && chunk->size == size)
        spare = NULL;
    else
        chunk = must_allocate(calloc(1, sizeof *chunk + size));
    /* Every run fills this much, and one call maps it faster than a fault for each page does. */
    if (!newest && size > USUAL_USE)
        madvise((char *)chunk - (uintptr_t)chunk % PAGE, USUAL_USE, MADV_POPULATE_WRITE);
    *chunk = (struct chunk){newest, size, 0};
    newest = chunk;
}

static void drop_chunk(void)
{
    struct chunk *chunk = newest;
    newest = chunk->older;
    if (spare || chunk->size != CHUNK_SIZE) {
        free(chunk);
        return;
    }
    memset(chunk->data, 0, chunk->used);
    spare = chunk;
}

void *arena_alloc(size_t size)
{
    size_t start = newest ? roundup(newest->used, alignof(max_align_t)) : 0;
    if (!newest || start > newest->size || size > newest->size - start) {
        add_chunk(size);
        start = 0;
    }
    newest->used = start + size;
    return newest->data + start;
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

static bool extend_in_place(const char *block, size_t size, size_t new_size)
{
    if (!newest || block + size != arena_mark() || new_size - size > newest->size - newest->used)
        return false;
    newest->used += new_size - size;
    return true;
}

void *arena_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
    size_t size = *capacity * item_size;
    if (items && count + 1 < *capacity)
        return items;
    *capacity = count < 4 ? 8 : count * 4;
    if (items && extend_in_place(items, size, *capacity * item_size))
        return items;
    void *larger = arena_alloc(*capacity * item_size);
    if (items)
        memcpy(larger, items, count * item_size);
    return larger;
}

const void *arena_mark(void)
{
    return newest ? newest->data + newest->used : NULL;
}

void arena_release(const void *mark)
{
    while (newest && (uintptr_t)mark - (uintptr_t)newest->data > newest->used)
        drop_chunk();
    if (!newest)
        return;
    size_t kept = (size_t)((const char *)mark - newest->data);
    memset(newest->data + kept, 0, newest->used - kept);
    newest->used = kept;
}
