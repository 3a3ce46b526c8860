/* Just enough of git's configuration files to look up a value, without starting git. */
#pragma once

/*
 * The last value of "section.key" in the file and in those it includes, or `otherwise`.
 * `git_folder` is what an includeIf "gitdir:" is tested against.
 */
const char *git_config_value(const char *file, const char *name, const char *git_folder,
                             const char *otherwise);
