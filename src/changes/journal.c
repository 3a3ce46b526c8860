#include "changes/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/units.h"

int journal_write(int folder, const char *name, const char *text, bool durably)
{
    AUTO_CLOSE fd = open_no_links(folder, "draft", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (fd < 0 || write_all(fd, text, strlen(text)) < 0 || (durably && fsync(fd) < 0))
        return -1;
    return renameat(folder, "draft", folder, name);
}

int journal_read(int folder, const char *name, json **value)
{
    struct error error;
    AUTO_BUFFER text = {0};
    AUTO_CLOSE fd = open_no_links(folder, name, O_RDONLY, 0);
    if (fd < 0 || read_all(fd, &text, GIB) < 0)
        return -1;
    if (json_parse(buffer_text(&text), text.size, value, &error) == 0)
        return 0;
    errno = EBADMSG;
    return -1;
}

strings paths_from_json(json *array)
{
    strings paths = json_strings(array);
    FOR_EACH(path, &paths)
        *path = hex_decode(*path);
    return paths;
}

json *paths_as_json(const strings *paths)
{
    json *array = json_object_new_array();
    FOR_EACH(path, paths)
        json_push(array, json_text(hex_encode(*path, strlen(*path))));
    return array;
}
