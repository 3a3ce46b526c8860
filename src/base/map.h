/* A hash table in the arena, from strings to numbers. Keys are not copied. */
#pragma once

#include <stddef.h>

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

size_t map_get(const struct map *map, const char *key, size_t key_size); /* 0 if it is absent */
void map_set(struct map *map, const char *key, size_t key_size, size_t value);
/* The same for a key that ends in NUL. */
size_t map_find(const struct map *map, const char *key);
void map_put(struct map *map, const char *key, size_t value);

/* The item of a list under that key. If there is none yet, the last argument is appended. The map
 * has 1 + each item's index. */
#define ITEM_FOR(list, map, key, ...)                                                              \
    ({                                                                                             \
        size_t place = map_find(map, key);                                                         \
        if (!place || !(list)->items) {                                                            \
            APPEND(list, __VA_ARGS__);                                                             \
            map_put(map, key, place = (list)->count);                                              \
        }                                                                                          \
        &(list)->items[place - 1];                                                                 \
    })
