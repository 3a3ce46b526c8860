/* The run's syscall filter: built in, from the cache, or compiled now. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/host.h"
#include "base/mask.h"
#include "base/path.h"
#include "base/text.h"
#include "grants/internal.h"
#include "spec/builtin.h"
#include "spec/config.h"

/* Everything that the compiled filter depends on. An entry holds the whole key, so a hash collision
 * does no harm. */
static const char *cache_key(const char *text)
{
#ifdef TSJAIL_STATIC /* where the call could give libcgroup's version: see meson.build */
    const struct scmp_version *library =
        &(struct scmp_version){SCMP_VER_MAJOR, SCMP_VER_MINOR, SCMP_VER_MICRO};
#else
    const struct scmp_version *library = seccomp_version();
#endif
    struct utsname host = {0};
    uname(&host);
    return arena_format(TSJAIL_VERSION " %u.%u.%u %s %s\n%s", library->major, library->minor,
                        library->micro, host.machine, host.release, text);
}

/* The key, the program, and a hash of the program that shows a torn write. */
static bool read_cached(const char *path, const char *key, filter *compiled)
{
    AUTO_BUFFER entry = {0};
    AUTO_CLOSE fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    size_t key_size = strlen(key) + 1;
    uint64_t sum;
    if (fstat(fd, &status) < 0 || status.st_uid != geteuid() ||
        status.st_mode != (S_IFREG | 0600) ||
        read_all(fd, &entry, 2 * (size_t)CONFIG_MOST_BYTES) < 0 ||
        entry.size <= key_size + sizeof sum || memcmp(entry.data, key, key_size) != 0)
        return false;
    size_t size = entry.size - key_size - sizeof sum;
    memcpy(&sum, entry.data + key_size + size, sizeof sum);
    *compiled = filter_from_bytes(entry.data + key_size, size);
    return sum == quick_hash(entry.data + key_size, size);
}

/* Only an optimisation, so failure is no error. */
static void write_cached(const char *path, const char *key, const filter *compiled)
{
    size_t size = compiled->count * sizeof *compiled->items;
    uint64_t sum = quick_hash(compiled->items, size);
    AUTO_BUFFER entry = {0};
    buffer_append(&entry, key, strlen(key) + 1);
    buffer_append(&entry, compiled->items, size);
    buffer_append(&entry, &sum, sizeof sum);
    if (make_folders(path_parent(path)) == 0)
        replace_file(path, entry.data, entry.size, &(struct error){0});
}

static int load_compiled(const char *name, filter *compiled, strings *files_read,
                         struct error *error)
{
    struct config_file file;
    struct syscall_policy policy;
    if (config_load(&seccomp_files, name, PLACE_USER, &file, error) < 0)
        return -1;
    if (file.place == PLACE_BUILTIN) {
        const struct builtin_file *ready = builtin_named(arena_format("%s.bpf", lower_case(name)));
        *compiled = filter_from_bytes(ready->bytes, ready->size);
        return 0;
    }
    APPEND(files_read, file.path);
    const char *key = cache_key(file.text);
    const char *path =
        arena_format("%s/filters/%016" PRIx64, cache_folder(), quick_hash(key, strlen(key)));
    if (read_cached(path, key, compiled))
        return 0;
    if (syscall_policy_parse(file.label, file.text, &policy, error) < 0 ||
        filter_compile(&policy, compiled, error) < 0)
        return -1;
    if (equal(masked(key), key))
        write_cached(path, key, compiled);
    return 0;
}

int load_analysis(const char *policy_name, struct analysis *analysis, struct error *error)
{
    struct config_file file;
    if (config_load(&seccomp_files, policy_name ?: "default", PLACE_USER, &file, error) < 0)
        return -1;
    return analysis_make(file.label, file.text, analysis, error);
}

int resolve_syscalls(struct grants *grants, struct error *error)
{
    return load_compiled(grants->spec->seccomp ?: "default", &grants->syscalls,
                         &grants->resolver->config_paths, error) < 0
               ? with_place(error, "%s", spec_origin(grants->spec, "seccomp").place)
               : 0;
}
