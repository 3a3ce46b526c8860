#include "git/objects.h"

#include <fcntl.h>
#include <sha1.h>
#include <sha2.h>
#include <stdlib.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "git/pack.h"
#include "git/refs.h"

enum { MOST_FOLDERS = 8, MOST_PARENTS = 100 };

static const char *const type_names[] = {"", "commit", "tree", "blob", "tag"};

static void add_folder(struct git_objects *objects, const char *folder)
{
    AUTO_BUFFER text = {0};
    AUTO_CLOSE alternates = open_plain_file(path_join(folder, "info/alternates"));
    APPEND(&objects->folders, folder);
    add_packs(objects, folder);
    read_all(alternates, &text, 64 * KIB);
    strings borrowed = split(buffer_text(&text), "\n");
    FOR_EACH(other, &borrowed)
        if (objects->folders.count < MOST_FOLDERS)
            add_folder(objects, path_join(folder, *other));
}

struct git_objects *git_objects_open(const char *folder)
{
    struct git_objects *objects = arena_alloc(sizeof *objects);
    objects->budget = 2 * GIB;
    must_allocate(inflateInit(&objects->stream) == Z_OK ? objects : NULL);
    add_folder(objects, folder);
    return objects;
}

void git_objects_close(struct git_objects *objects)
{
    FOR_EACH(pack, &objects->packs) {
        close_fd(&pack->index);
        close_fd(&pack->data);
    }
    for (size_t i = 0; i < CACHED_OBJECTS; i++)
        buffer_free(&objects->cache[i].content);
    inflateEnd(&objects->stream);
}

const char *git_id_of(enum git_type type, const struct buffer *content, size_t digits)
{
    const char *header = arena_format("%s %zu", type_names[type], content->size);
    const uint8_t *bytes = (const uint8_t *)buffer_text(content);
    char *id = arena_alloc(SHA256_DIGEST_STRING_LENGTH);
    if (digits == 2 * (size_t)SHA1_DIGEST_LENGTH) {
        SHA1_CTX context;
        SHA1Init(&context);
        SHA1Update(&context, (const uint8_t *)header, strlen(header) + 1);
        SHA1Update(&context, bytes, content->size);
        return SHA1End(&context, id);
    }
    SHA2_CTX context;
    SHA256Init(&context);
    SHA256Update(&context, (const uint8_t *)header, strlen(header) + 1);
    SHA256Update(&context, bytes, content->size);
    return SHA256End(&context, id);
}

static enum git_type read_loose(struct git_objects *objects, const char *folder, const char *id,
                                struct buffer *content)
{
    AUTO_CLOSE file = open_plain_file(arena_format("%s/%.2s/%s", folder, id, id + 2));
    buffer_resize(content, 0);
    if (file < 0 || !inflate_from(objects, file, 0, content) ||
        strlen(content->data) == content->size)
        return GIT_NONE;
    for (enum git_type type = GIT_COMMIT; type <= GIT_TAG; type++)
        if (starts_with(content->data, type_names[type])) {
            buffer_drop_front(content, strlen(content->data) + 1);
            return type;
        }
    return GIT_NONE;
}

enum git_type git_read(struct git_objects *objects, const char *id, struct buffer *content)
{
    const void *mark = arena_mark();
    buffer_resize(content, 0);
    if (!is_git_id(id) || objects->budget < 0)
        return GIT_NONE;
    enum git_type type = read_packed(objects, id, content);
    FOR_EACH(folder, &objects->folders)
        type = type ?: read_loose(objects, *folder, id, content);
    objects->budget -= (int64_t)content->size;
    bool is_true = type && equal(git_id_of(type, content, strlen(id)), id);
    arena_release(mark);
    return is_true ? type : GIT_NONE;
}

/* The ID in a line such as "tree ID", or NULL. It moves on to the next line. */
static const char *take_id(const char **line, const char *key, size_t digits)
{
    if (!starts_with(*line, key) || strcspn(*line + strlen(key), "\n") != digits ||
        !(*line)[strlen(key) + digits])
        return NULL;
    *line += strlen(key) + digits + 1;
    return arena_copy_n(*line - digits - 1, digits);
}

bool git_read_commit(struct git_objects *objects, const char *id, struct git_commit *commit)
{
    AUTO_BUFFER content = {0};
    enum git_type type = git_read(objects, id, &content);
    const char *line = buffer_text(&content), *parent;
    *commit = (struct git_commit){0};
    if (type != GIT_TAG &&
        (type != GIT_COMMIT || !(commit->tree = take_id(&line, "tree ", strlen(id)))))
        return false;
    while ((parent = take_id(&line, type == GIT_TAG ? "object " : "parent ", strlen(id))))
        APPEND(&commit->parents, parent);
    return commit->parents.count <= MOST_PARENTS;
}

/* Returns the next entry's place, or NULL. The name points into the tree, and the ID follows it. */
static const char *take_entry(const struct buffer *tree, const char *at, size_t id_size,
                              struct git_tree_entry *entry)
{
    const char *space = strchr(at, ' '), *id = at + strlen(at) + 1;
    if (!space || id + id_size > tree->data + tree->size)
        return NULL;
    *entry = (struct git_tree_entry){space + 1, id, (uint32_t)strtoul(at, NULL, 8)};
    return id + id_size;
}

/* With `only`, it takes just the entry of that name. */
static bool read_entries(struct git_objects *objects, const char *id, const char *only,
                         git_tree *tree)
{
    AUTO_BUFFER content = {0};
    struct git_tree_entry entry;
    size_t id_size = strlen(id) / 2;
    if (git_read(objects, id, &content) != GIT_TREE)
        return false;
    for (const char *at = buffer_text(&content); *at;) {
        if (!(at = take_entry(&content, at, id_size, &entry)))
            return false;
        if (!only || equal(entry.name, only))
            APPEND(tree, (struct git_tree_entry){arena_copy(entry.name),
                                                 hex_encode(entry.id, id_size), entry.mode});
    }
    return true;
}

bool git_read_tree(struct git_objects *objects, const char *id, git_tree *tree)
{
    return read_entries(objects, id, NULL, tree);
}

bool git_find(struct git_objects *objects, const char *tree, const char *path,
              struct git_tree_entry *found)
{
    strings names = split(path, "/");
    *found = (struct git_tree_entry){"", tree, S_IFDIR};
    FOR_EACH(name, &names) {
        git_tree matches = {0};
        if (S_ISDIR(found->mode) && !read_entries(objects, found->id, *name, &matches))
            return false;
        *found = matches.count ? matches.items[0] : (struct git_tree_entry){0};
    }
    return true;
}
