/* Which jails have processes in the workspace, on what terms, and what each is to tell its caller.
 */
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "held/internal.h"

/* Each word of a jail's terms starts with one of these. */
enum {
    FOREGROUND = 'f',
    BACKGROUND = 'b',
    EXPOSED = '-',
    GLOB = 'g',
    PATH = 'p',
    EXEMPT = 'x',
    HIDDEN = 'h'
};

static const char *terms_path(const char *id)
{
    return path_join("jails", id);
}

static const char *news_path(const char *id)
{
    return id ? arena_format("news-%s", id) : "news";
}

static void append_news(const struct undo_store *store, const char *id, const strings *words)
{
    enum { MOST_NEWS_BYTES = 4 << 20 };
    AUTO_CLOSE file =
        open_no_links(store->sides.lock, news_path(id), O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (lseek(file, 0, SEEK_END) < MOST_NEWS_BYTES)
        write_words(file, words);
}

static void add_tagged(strings *words, char tag, const strings *list)
{
    FOR_EACH(text, list)
        APPEND(words, arena_format("%c%s", tag, *text));
}

static size_t count_jails(const struct undo_store *store)
{
    strings ids = {0};
    list_folder(store->sides.lock, "jails", &ids);
    return ids.count;
}

int jail_register(const struct undo_store *store, const struct terms *terms)
{
    int folder = store->sides.lock;
    strings words = {0};
    APPEND(&words, arena_format("%c", terms->in_foreground ? FOREGROUND : BACKGROUND));
    add_tagged(&words, GLOB, &terms->guarded.globs);
    add_tagged(&words, PATH, &terms->guarded.paths);
    add_tagged(&words, EXEMPT, &terms->exempt);
    add_tagged(&words, HIDDEN, &terms->hidden);
    mkdirat(folder, "jails", 0700);
    if (!count_jails(store) &&
        (store_pin(store, JUDGED_SNAPSHOT) < 0 || store_pin(store, QUIET_SNAPSHOT) < 0))
        return -1;
    unlinkat(folder, terms_path(terms->id), 0); /* of a recorder that has died */
    int file = open_no_links(folder, terms_path(terms->id), O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (file >= 0 && (flock(file, LOCK_EX) < 0 || write_words(file, &words) < 0))
        close_fd(&file);
    return file;
}

void jail_unregister(const struct undo_store *store, const char *id)
{
    static const char *const shared[] = {JUDGED_SNAPSHOT, QUIET_SNAPSHOT};
    strings untold = {0};
    unlinkat(store->sides.lock, terms_path(id), 0);
    if (read_words_at(store->sides.lock, news_path(id), &untold) == 0) {
        append_news(store, NULL, &untold);
        unlinkat(store->sides.lock, news_path(id), 0);
    }
    for (size_t i = count_jails(store) ? COUNT(shared) : 0; i < COUNT(shared); i++)
        unlinkat(store->sides.lock, shared[i], 0);
}

static struct terms read_terms(int folder, const char *id)
{
    struct terms terms = {id};
    strings words = {0}, exempt = {0}, exposed = {0};
    const struct {
        char tag;
        strings *list;
    } lists[] = {{GLOB, &terms.guarded.globs},
                 {PATH, &terms.guarded.paths},
                 {HIDDEN, &terms.hidden},
                 {EXEMPT, &exempt},
                 {EXPOSED, &exposed}};
    read_words_at(folder, terms_path(id), &words);
    FOR_EACH(word, &words) {
        terms.in_foreground |= **word == FOREGROUND;
        for (size_t i = 0; i < COUNT(lists); i++)
            if (**word == lists[i].tag)
                APPEND(lists[i].list, *word + 1);
    }
    FOR_EACH(path, &exempt)
        if (!strings_contain(&exposed, *path))
            APPEND(&terms.exempt, *path);
    return terms;
}

int jail_set_foreground(const struct undo_store *store, const char *id, bool in_foreground)
{
    AUTO_CLOSE file = open_no_links(store->sides.lock, terms_path(id), O_WRONLY, 0);
    return write_all(file, &(char){in_foreground ? FOREGROUND : BACKGROUND}, 1);
}

void note_exposed(const struct undo_store *store, const strings *paths)
{
    strings ids = {0};
    if (paths->count)
        list_folder(store->sides.lock, "jails", &ids);
    FOR_EACH(id, &ids) {
        struct terms terms = read_terms(store->sides.lock, *id);
        strings words = {0};
        FOR_EACH(path, paths)
            if (strings_contain(&terms.exempt, *path))
                APPEND(&words, arena_format("%c%s", EXPOSED, *path));
        AUTO_CLOSE file =
            words.count ? open_no_links(store->sides.lock, terms_path(*id), O_WRONLY | O_APPEND, 0)
                        : -1;
        if (file >= 0)
            write_words(file, &words);
    }
}

static void add_all_once(strings *list, struct map *seen, const strings *more)
{
    FOR_EACH(text, more)
        if (!map_find(seen, *text)) {
            map_put(seen, *text, true);
            APPEND(list, *text);
        }
}

/* A command whose recorder has died counts as one that has just ended. */
void read_jails(struct holder *holder, const char *ending)
{
    int folder = holder->store->sides.lock;
    strings ids = {0};
    struct map globs = {0}, paths = {0}, hidden = {0};
    list_folder(folder, "jails", &ids);
    FOR_EACH(id, &ids) {
        struct terms terms = read_terms(folder, *id);
        APPEND(&holder->jails, terms);
        add_all_once(&holder->guarded.globs, &globs, &terms.guarded.globs);
        add_all_once(&holder->guarded.paths, &paths, &terms.guarded.paths);
        add_all_once(&holder->hidden, &hidden, &terms.hidden);
        holder->running = terms.in_foreground ? *id : holder->running;
        if (terms.in_foreground && (equal(*id, ending) || !is_locked_at(folder, terms_path(*id))))
            holder->run = *id;
    }
}

void forget_lost_jails(const struct holder *holder)
{
    FOR_EACH(jail, &holder->jails)
        if (!is_locked_at(holder->store->sides.lock, terms_path(jail->id)))
            jail_unregister(holder->store, jail->id);
}

void add_news(struct holder *holder, enum news_kind kind, const char *path, const char *text)
{
    APPEND(&holder->news, (struct news){kind, path, text});
}

/* Any command that runs may be the one to blame, so each of them tells it. */
void post_news(const struct holder *holder)
{
    strings words = {0};
    FOR_EACH(news, &holder->news) {
        APPEND(&words, arena_format("%c%s", news->kind, news->path));
        APPEND(&words, news->text);
    }
    FOR_EACH(jail, &holder->jails)
        if (words.count && jail->in_foreground)
            append_news(holder->store, jail->id, &words);
    if (words.count && !holder->running)
        append_news(holder->store, NULL, &words);
}

news_list take_news(const struct holder *holder, const char *id)
{
    const char *files[] = {news_path(NULL), news_path(id)};
    strings words = {0};
    news_list list = {0};
    struct map told = {0};
    for (size_t i = 0; i < COUNT(files); i++)
        if (read_words_at(holder->store->sides.lock, files[i], &words) == 0)
            unlinkat(holder->store->sides.lock, files[i], 0);
    for (size_t i = 0; i + 1 < words.count; i += 2) {
        const char *word = words.items[i];
        if (!*word || (word[1] && map_find(&told, word)))
            continue;
        struct news news = {(enum news_kind) * word, word + 1, words.items[i + 1]};
        const struct held_change *held = latest_held(holder, news.path);
        map_put(&told, word, true);
        if (news.kind == NEWS_HELD && held)
            news.text = held->why;
        if (news.kind != NEWS_HELD || held)
            APPEND(&list, news);
    }
    return list;
}
