/* The format is in gitformat-pack(5). Files are read and not mapped, since they may shrink. */
#include "git/pack.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "git/varint.h"

#define INDEX_MAGIC "\377tOc\0\0\0\2"

enum { OFFSET_DELTA = 6, ID_DELTA = 7 };
enum { MAGIC_BYTES = 8, IDS_AT = MAGIC_BYTES + 256 * 4, MOST_ID_BYTES = 32 };
enum { MOST_PACKS = 200, MOST_DELTA_DEPTH = 500, MOST_CACHED_BYTES = 1 << 20, STEP_COST = 512 };

int open_plain_file(const char *path)
{
    struct stat status;
    return stat(path, &status) < 0 || !S_ISREG(status.st_mode)
               ? -1
               : open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

bool inflate_from(struct git_objects *objects, int file, uint64_t offset, struct buffer *out)
{
    enum { STEP = 16384 };
    uint8_t block[2048];
    z_stream *stream = &objects->stream;
    int status = inflateReset(stream);
    for (stream->avail_in = 0; status == Z_OK && out->size <= MOST_OBJECT_BYTES;) {
        if (!stream->avail_in) {
            ssize_t size = pread(file, block, sizeof block, (off_t)offset);
            if (size <= 0 || (objects->budget -= size) < 0)
                return false;
            offset += (uint64_t)size;
            stream->next_in = block;
            stream->avail_in = (uInt)size;
        }
        stream->next_out = (uint8_t *)buffer_reserve(out, STEP);
        stream->avail_out = STEP;
        status = inflate(stream, Z_NO_FLUSH);
        objects->budget -= STEP - stream->avail_out;
        buffer_resize(out, out->size + STEP - stream->avail_out);
    }
    return status == Z_STREAM_END;
}

static void add_pack(struct git_objects *objects, const char *stem)
{
    uint8_t header[IDS_AT];
    struct pack pack = {open_plain_file(arena_format("%s.idx", stem)),
                        open_plain_file(arena_format("%s.pack", stem))};
    if (pack.data < 0 || read(pack.index, header, sizeof header) != sizeof header ||
        memcmp(header, INDEX_MAGIC, MAGIC_BYTES) != 0) {
        close_fd(&pack.index);
        close_fd(&pack.data);
        return;
    }
    for (size_t i = 0; i < COUNT(pack.fan_out); i++)
        pack.fan_out[i] = big_endian(header + MAGIC_BYTES + 4 * i, 4);
    APPEND(&objects->packs, pack);
}

void add_packs(struct git_objects *objects, const char *folder)
{
    strings names = {0};
    list_folder(AT_FDCWD, path_join(folder, "pack"), &names);
    FOR_EACH(name, &names)
        if (ends_with(*name, ".idx") && objects->packs.count < MOST_PACKS)
            add_pack(objects, arena_format("%s/pack/%.*s", folder,
                                           (int)(strlen(*name) - strlen(".idx")), *name));
}

static uint32_t number_in(int file, uint64_t offset)
{
    uint8_t bytes[4];
    return pread(file, bytes, 4, (off_t)offset) == 4 ? big_endian(bytes, 4) : 0;
}

static uint64_t offset_at(const struct pack *pack, uint64_t place, size_t id_size)
{
    uint64_t count = pack->fan_out[255], offsets = IDS_AT + count * (id_size + 4);
    uint32_t offset = number_in(pack->index, offsets + 4 * place);
    if (offset <= INT32_MAX)
        return offset;
    uint64_t large = offsets + 4 * count + 8 * (uint64_t)(offset & INT32_MAX);
    return (uint64_t)number_in(pack->index, large) << 32 | number_in(pack->index, large + 4);
}

/* 0 if the pack lacks it. */
static uint64_t find_offset(const struct pack *pack, const uint8_t *id, size_t id_size)
{
    uint8_t other[MOST_ID_BYTES];
    for (uint64_t low = *id ? pack->fan_out[*id - 1] : 0, high = pack->fan_out[*id]; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (pread(pack->index, other, id_size, (off_t)(IDS_AT + middle * id_size)) !=
            (ssize_t)id_size)
            return 0;
        int order = memcmp(id, other, id_size);
        if (!order)
            return offset_at(pack, middle, id_size);
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return 0;
}

/* The bytes of a copy's offset or size, of which `present` has a bit for each that is stored. */
static size_t take_sparse(const uint8_t **at, const uint8_t *end, unsigned present, int size)
{
    size_t number = 0;
    for (int i = 0; i < size; i++)
        if (present & 1U << i && *at < end)
            number |= (size_t) * (*at)++ << 8 * i;
    return number;
}

bool apply_delta(const struct buffer *base, const struct buffer *delta, struct buffer *out)
{
    const uint8_t *at = (const uint8_t *)buffer_text(delta), *end = at + delta->size;
    for (int sizes = 0; sizes < 2 && at < end;) /* of the base and the result */
        sizes += !(*at++ & 0x80);
    while (at < end && out->size <= MOST_OBJECT_BYTES) {
        unsigned order = *at++;
        if (order & 0x80) {
            size_t from = take_sparse(&at, end, order, 4);
            size_t size = take_sparse(&at, end, order >> 4, 3) ?: 0x10000;
            if (from + size > base->size)
                return false;
            buffer_append(out, base->data + from, size);
        } else if (order <= (size_t)(end - at)) {
            buffer_append(out, at, order);
            at += order;
        } else {
            return false;
        }
    }
    return at == end;
}

/* Where an object's data starts, and for a delta where its base does. */
struct packed {
    int type;
    uint64_t data, base;
};

static bool read_header(const struct pack *pack, uint64_t offset, size_t id_size,
                        struct packed *packed)
{
    uint8_t header[16 + MOST_ID_BYTES] = {0};
    const uint8_t *at = header, *sizes_end = header + 16;
    uint64_t distance;
    if (pread(pack->data, header, sizeof header, (off_t)offset) <= 0)
        return false;
    *packed = (struct packed){*at >> 4 & 7};
    while (*at++ & 0x80 && at < sizes_end)
        continue;
    if (packed->type == OFFSET_DELTA && take_varint(&at, header + sizeof header, &distance) &&
        distance < offset)
        packed->base = offset - distance;
    if (packed->type == ID_DELTA) {
        packed->base = find_offset(pack, at, id_size);
        at += id_size;
    }
    packed->data = offset + (uint64_t)(at - header);
    return packed->type <= GIT_TAG || packed->base;
}

struct reading {
    struct git_objects *objects;
    const struct pack *pack;
    size_t id_size;
};

static enum git_type read_at(struct reading *reading, uint64_t offset, int depth,
                             struct buffer *content);

static enum git_type read_delta(struct reading *reading, const struct packed *packed, int depth,
                                struct buffer *content)
{
    AUTO_BUFFER base = {0};
    AUTO_BUFFER delta = {0};
    enum git_type type = read_at(reading, packed->base, depth + 1, &base);
    if (!type || !inflate_from(reading->objects, reading->pack->data, packed->data, &delta) ||
        !apply_delta(&base, &delta, content))
        return GIT_NONE;
    reading->objects->budget -= (int64_t)content->size;
    return type;
}

static enum git_type read_at(struct reading *reading, uint64_t offset, int depth,
                             struct buffer *content)
{
    struct git_objects *objects = reading->objects;
    struct cached_object *cached =
        &objects->cache[quick_hash(&offset, sizeof offset) % CACHED_OBJECTS];
    struct packed packed;
    enum git_type type = GIT_NONE;
    if (cached->pack == reading->pack && cached->offset == offset) {
        buffer_append(content, cached->content.data, cached->content.size);
        return cached->type;
    }
    if (depth > MOST_DELTA_DEPTH || (objects->budget -= STEP_COST) < 0 ||
        !read_header(reading->pack, offset, reading->id_size, &packed))
        return GIT_NONE;
    if (packed.base)
        type = read_delta(reading, &packed, depth, content);
    else if (inflate_from(objects, reading->pack->data, packed.data, content))
        type = (enum git_type)packed.type;
    if (type && content->size <= MOST_CACHED_BYTES) {
        buffer_free(&cached->content);
        *cached = (struct cached_object){reading->pack, offset, type};
        buffer_append(&cached->content, content->data, content->size);
    }
    return type;
}

enum git_type read_packed(struct git_objects *objects, const char *id, struct buffer *content)
{
    const uint8_t *bytes = (const uint8_t *)hex_decode(id);
    FOR_EACH(pack, &objects->packs) {
        struct reading reading = {objects, pack, strlen(id) / 2};
        uint64_t offset = find_offset(pack, bytes, reading.id_size);
        if (offset)
            return read_at(&reading, offset, 0, content);
    }
    return GIT_NONE;
}
