/* Reads git's configuration files without starting git, which would act on what they say. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

struct git_span {
    size_t start, end; /* in its file. It takes in the blanks around it, up to the next line */
};

struct git_setting {
    const char *section, *name; /* in lower case */
    const char *value;
    const char *subsection; /* or "" */
    strings files;          /* the one that holds it, and those that led to that by includes */
    struct git_span line, heading;
};

enum git_includes {
    FOLLOW_NO_INCLUDES,
    FOLLOW_MATCHING_INCLUDES, /* plain ones, and those whose "gitdir:" matches `git_folder` */
    FOLLOW_ALL_INCLUDES,      /* whatever their condition, which may hold later */
};

struct git_config {
    enum git_includes includes;
    const char *git_folder;

    LIST(struct git_setting) settings; /* in order */
    strings files;                     /* that were looked for, whether they exist or not */
    strings reading;                   /* the files that are being read now */
    size_t bytes;                      /* spent so far, of 4M. Each setting counts as 64 more */
    bool incomplete;                   /* past that, or past 1,000 files */
};

void git_config_read(struct git_config *config, const char *file);
/* The system's and the user's files, and then settings in the environment. With
 * FOLLOW_ALL_INCLUDES, also those files that a variable makes git pass over. */
void git_config_read_global(struct git_config *config);
void git_config_parse(struct git_config *config, const char *file, const char *text);

const char *git_config_last(const struct git_config *config, const char *section, const char *name);
/* A value that names a file, with ~ expanded. A relative one counts from `folder`. */
const char *git_config_path(const char *folder, const char *value);
