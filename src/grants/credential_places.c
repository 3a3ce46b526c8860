/* Where credentials are usually kept. No variable of the caller's gets such a place shown. */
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

bool meets_credentials(const struct grants *grants, const char *path)
{
    strings places = credential_places();
    FOR_EACH(place, &places) {
        bool is_in_home = **place == '~';
        const char *real =
            path_real(is_in_home ? arena_format("%s%s", grants->home, *place + 1) : *place);
        /* By its name too, since $HOME is one of the caller's variables. */
        if (path_within(path, real) || path_within(real, path) ||
            (is_in_home && strstr(arena_format("%s/", path), arena_format("%s/", *place + 1))))
            return true;
    }
    return false;
}
