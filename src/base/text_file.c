/* Reads text files as editors save them. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"

static void append_utf16(struct buffer *out, const uint8_t *in, size_t size, bool big_endian)
{
    uint32_t high = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        uint32_t unit = (uint32_t)in[i + !big_endian] << 8 | in[i + big_endian];
        if ((unit & 0xfc00) == 0xd800)
            high = unit & 0x3ff;
        else if ((unit & 0xfc00) == 0xdc00)
            utf8_append(out, 0x10000 + (high << 10 | (unit & 0x3ff)));
        else
            utf8_append(out, unit);
    }
}

static int decode_text(const char *bytes, size_t size, char **text, struct error *error)
{
    AUTO_BUFFER decoded = {0};
    if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2))) {
        append_utf16(&decoded, (const uint8_t *)bytes, size, bytes[0] == '\xfe');
        bytes = buffer_text(&decoded);
        size = decoded.size;
    }
    if (memchr(bytes, '\0', size)) {
        error_set(error, "this is not a text file (it holds a NUL byte)");
        return with_hint(error, "save it as UTF-8");
    }
    *text = arena_copy_n(bytes, size);
    while (starts_with(*text, "\xef\xbb\xbf"))
        *text += 3;
    return 0;
}

int read_text_file(const char *path, size_t limit, char **text, struct error *error)
{
    AUTO_BUFFER bytes = {0};
    AUTO_CLOSE fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return fail_path(error, path);
    if (read_all(fd, &bytes, limit) < 0) {
        if (errno != EFBIG)
            return fail_errno(error, "cannot read %s", path);
        error_set(error, "%s is over the limit of %s", path, format_size((int64_t)limit));
        return with_hint(error, "check that it is the right file");
    }
    if (decode_text(buffer_text(&bytes), bytes.size, text, error) < 0)
        return with_place(error, "%s", path);
    return 0;
}
