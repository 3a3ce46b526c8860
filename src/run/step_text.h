/* From what a job wrote in GitHub's step files to the text that the runner may have. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

int check_step_outputs(const struct buffer *written, struct buffer *out, struct error *error);
int check_step_summary(const struct buffer *written, struct buffer *out, struct error *unused);
