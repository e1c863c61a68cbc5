/* The library calls glibc's dlopen, which itself needs much of the smallest stack that a thread can
 * have. The frames on the way there must stay small. */
#pragma once

/* Keeps a function's locals out of its caller's frame. */
#define OWN_FRAME __attribute__((noinline))
