/* Appends BPF instructions, for the programs that are written by hand. */
#pragma once

#include "seccomp/filter.h"

#define NUMBER offsetof(struct seccomp_data, nr)
#define LOW_HALF(argument) (offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (argument))
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "LOW_HALF is the first half");

static inline void load(filter *program, size_t offset)
{
    APPEND(program, (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset));
}

static inline void skip(filter *program, uint32_t test, uint32_t value, size_t if_so, size_t if_not)
{
    APPEND(program, (struct sock_filter)BPF_JUMP(BPF_JMP | test | BPF_K, value, (uint8_t)if_so,
                                                 (uint8_t)if_not));
}

static inline void answer(filter *program, uint32_t action)
{
    APPEND(program, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action));
}
