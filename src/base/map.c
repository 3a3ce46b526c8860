#include "base/map.h"

#include <string.h>

#include "base/arena.h"
#include "base/encode.h"

struct map_slot {
    const char *key;
    size_t key_size, value;
};

/* The key's slot, or the free one where it belongs. */
static struct map_slot *slot_for(const struct map *map, const char *key, size_t key_size)
{
    for (size_t at = quick_hash(key, key_size);; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key || (slot->key_size == key_size && !memcmp(slot->key, key, key_size)))
            return slot;
    }
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 4 * old.capacity : 128;
    map->slots = arena_alloc(map->capacity * sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *slot_for(map, old.slots[i].key, old.slots[i].key_size) = old.slots[i];
}

size_t map_get(const struct map *map, const char *key, size_t key_size)
{
    return map->count ? slot_for(map, key, key_size)->value : 0;
}

void map_set(struct map *map, const char *key, size_t key_size, size_t value)
{
    if (4 * map->count >= 3 * map->capacity)
        grow(map);
    struct map_slot *slot = slot_for(map, key, key_size);
    map->count += !slot->key;
    *slot = (struct map_slot){key, key_size, value};
}

size_t map_find(const struct map *map, const char *key)
{
    return map_get(map, key, strlen(key));
}

void map_put(struct map *map, const char *key, size_t value)
{
    map_set(map, key, strlen(key), value);
}
