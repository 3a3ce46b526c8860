/* Where credentials are usually kept. No variable of the caller's gets such a place shown. */
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "grants/internal.h"

#define PLACES                                                                                     \
    "~/.ssh ~/.aws ~/.azure ~/.gnupg ~/.kube ~/.docker ~/.config/gh ~/.config/glab-cli "           \
    "~/.config/gcloud ~/.netrc ~/.npmrc ~/.yarnrc.yml ~/.pypirc ~/.pgpass ~/.my.cnf "              \
    "~/.git-credentials ~/.config/git/credentials ~/.cargo/credentials.toml ~/.cargo/credentials " \
    "~/.gem/credentials ~/.m2/settings.xml ~/.gradle/gradle.properties ~/.vault-token "            \
    "~/.terraform.d/credentials.tfrc.json ~/.config/containers/auth.json ~/.password-store "       \
    "~/.local/share/keyrings ~/.cache/huggingface/token ~/.claude/.credentials.json "              \
    "~/.codex/auth.json ~/.gemini/oauth_creds.json ~/.bash_history /etc/shadow /etc/ssh "          \
    "/etc/ssl/private /etc/gitlab-runner /run/secrets /run/docker.sock /run/containerd "           \
    "/run/podman"

strings credential_places(void)
{
    return split(PLACES, " ");
}

static bool overlaps(const char *path, const char *place)
{
    const char *real = path_real(place);
    return path_within(path, real) || path_within(real, path);
}

/* Threat: $HOME is one of the caller's variables too. `place` is from any home, as
 * /.m2/settings.xml. */
static bool meets_by_name(const char *path, const char *place)
{
    for (const char *above = path_parent(place); !equal(above, "/"); above = path_parent(above))
        if (ends_with(path, above))
            return true;
    return strstr(arena_format("%s/", path), arena_format("%s/", place)) ||
           path_exists(arena_format("%s%s", path, place));
}

bool meets_credentials(const struct grants *grants, const char *path)
{
    strings places = credential_places();
    FOR_EACH(place, &places) {
        const char *rest = *place + 1;
        if (**place != '~' ? overlaps(path, *place)
                           : overlaps(path, arena_format("%s%s", grants->home, rest)) ||
                                 meets_by_name(path, rest))
            return true;
        if (starts_with(*place, "~/.config/") &&
            overlaps(path, path_join(path_parent(config_folder()), *place + strlen("~/.config/"))))
            return true;
    }
    return false;
}
