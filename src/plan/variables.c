/* Notices for what the caller has set up, and the command would silently go without. */
#include "base/escape.h"
#include "base/host.h"
#include "base/text.h"
#include "plan/internal.h"
#include <stdlib.h>

#define SEARCH_PATHS                                                                               \
    "PYTHONPATH NODE_PATH CLASSPATH LD_LIBRARY_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH "            \
    "CPLUS_INCLUDE_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH PERL5LIB RUBYLIB"
#define SECRET_WORDS "key|secret|token|credential|pass|auth|cookie|session|private"

#define NOTICE(...) APPEND(&plan->notices, arena_format(__VA_ARGS__))

static const char *value_inside(const struct plan *plan, const char *name)
{
    FOR_EACH(variable, &plan->command.env)
        if (starts_with(*variable, name) && (*variable)[strlen(name)] == '=')
            return *variable + strlen(name) + 1;
    return NULL;
}

static void note_search_paths(struct plan *plan)
{
    strings names = split(SEARCH_PATHS, " ");
    FOR_EACH(name, &names) {
        strings folders = split(value_inside(plan, *name) ?: "", ":");
        FOR_EACH(folder, &folders)
            if (equal(value_inside(plan, *name), getenv(*name)) && **folder == '/' &&
                path_exists(*folder) && !grant_over(plan->grants, path_real(*folder))) {
                NOTICE("$%s names %s, which is not shown in the jail: add --ro %s", *name, *folder,
                       shell_quoted(*folder));
                break;
            }
    }
}

/* Threat: an agent writes the script, to learn which secrets the caller has. */
static void note_script(struct plan *plan, const char *script)
{
    strings dropped = {0};
    for (const char *at = script; dropped.count < 8 && (at = strchr(at, '$'));) {
        at += 1 + (at[1] == '{');
        const char *name = arena_copy_n(at, strspn(at, LETTERS_AND_DIGITS "_"));
        if (name[0] >= 'A' && name[0] <= 'Z' && nonempty_env(name) && !value_inside(plan, name) &&
            !text_mentions(name, SECRET_WORDS "|TMPDIR|SHELL|SHLVL|OLDPWD|HOSTNAME") &&
            !strstr(script, arena_format("%s=", name)))
            strings_add_once(&dropped, name);
    }
    FOR_EACH(name, &dropped)
        NOTICE("$%s is not passed into the jail: add --env %s", *name, *name);
}

static bool mentions_git(const struct spec *spec)
{
    strings words = spec->script ? split(spec->script, " \t\n;&|()`\"'") : (strings){0};
    FOR_EACH(word, &spec->argv) {
        strings more = split(*word, " \t\n;&|()`\"'");
        APPEND_ALL(&words, &more);
    }
    FOR_EACH(word, &words)
        if (equal(path_name(*word), "git"))
            return true;
    return false;
}

/* Signing matters only where a commit can last, and a rewritten URL only with a network. */
static void note_git_settings(struct plan *plan)
{
    const struct grants *grants = plan->grants;
    FOR_EACH(key, &grants->git_settings_lost) {
        bool signs = strstr(*key, "sign"), rewrites = starts_with(*key, "url.");
        if ((signs && !grants->writable.count) || (rewrites && !spec_has_network(grants->spec)) ||
            ((signs || rewrites) && !mentions_git(grants->spec)))
            continue;
        NOTICE("git's %s is not in force in the jail: %s", *key,
               signs      ? "it has no key, so sign outside"
               : rewrites ? "it can hold a login, so write the URL out"
                          : "its path is not trusted, so show that with --ro");
    }
}

void note_variables(struct plan *plan, const strings *withheld)
{
    FOR_EACH(name, withheld)
        if (!value_inside(plan, *name) || !equal(value_inside(plan, *name), getenv(*name)))
            NOTICE("$%s is not passed, since it seems to hold a secret: add --secret %s", *name,
                   *name);
    note_search_paths(plan);
    note_script(plan, plan->grants->spec->script ?: "");
    note_git_settings(plan);
}
