/* Build tool: compiles a built-in policy, so that no run pays for it. */
#include <stdio.h>

#include "base/file.h"
#include "seccomp/filter.h"

int main(int argc, char **argv)
{
    struct error error = {"usage: precompile POLICY.json >FILTER.bpf", ""};
    struct syscall_policy policy;
    filter compiled;
    char *text = NULL;
    if (argc != 2 || read_text_file(argv[1], 1 << 20, &text, &error) < 0 ||
        syscall_policy_parse(argv[1], text, &policy, &error) < 0 ||
        filter_compile(&policy, &compiled, &error) < 0) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    return write_all(1, compiled.items, compiled.count * sizeof *compiled.items) < 0;
}
