/* The run's syscall filter. */
#include "base/host.h"
#include "base/text.h"
#include "plan/parts.h"
#include "spec/builtin.h"

int plan_syscalls(const struct spec *spec, struct plan *plan, struct error *error)
{
    (void)spec;
    const struct builtin_file *file = builtin_files;
    while (file->name && !equal(file->name, "default.bpf"))
        file++;
    if (!file->name)
        return fail(error, "this build has no default syscall policy");
    filter compiled = filter_from_bytes(file->bytes, file->size);
    random_bytes(&plan->launch_key, sizeof plan->launch_key);
    struct filter_options options = {.launch_key = plan->launch_key};
    plan->filter = filter_assemble(&compiled, options);
    options.notify = true;
    plan->named_filter = filter_assemble(&compiled, options);
    return 0;
}
