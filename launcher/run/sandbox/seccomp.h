/*
 * The seccomp filter. It denies what no development tool needs, where that reaches the host or
 * opens much of the kernel. All else is allowed, ptrace() included.
 */
#pragma once

/* For this process and all that it starts. Needs no_new_privs. */
int seccomp_install(void);
