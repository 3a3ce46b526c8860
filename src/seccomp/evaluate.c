/* Runs the few BPF instructions that the floor and libseccomp emit. */
#include <string.h>

#include "seccomp/filter.h"

static bool test_holds(uint16_t code, uint32_t accumulator, uint32_t value)
{
    switch (BPF_OP(code)) {
    case BPF_JEQ:
        return accumulator == value;
    case BPF_JGT:
        return accumulator > value;
    case BPF_JGE:
        return accumulator >= value;
    default:
        return (accumulator & value) != 0;
    }
}

uint32_t filter_evaluate(const filter *program, const struct seccomp_data *call)
{
    uint32_t accumulator = 0;
    for (size_t at = 0; at < program->count; at++) {
        const struct sock_filter *step = &program->items[at];
        if (step->code == (BPF_RET | BPF_K))
            return step->k;
        if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k <= sizeof *call - 4)
            memcpy(&accumulator, (const char *)call + step->k, 4);
        else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
            accumulator &= step->k;
        else if (step->code == (BPF_JMP | BPF_JA))
            at += step->k;
        else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K)
            at += test_holds(step->code, accumulator, step->k) ? step->jt : step->jf;
        else
            break;
    }
    return SECCOMP_RET_KILL_PROCESS;
}
