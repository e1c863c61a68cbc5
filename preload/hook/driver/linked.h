/* Files that are linked against libcuda ask dlsym for nothing, so they get the wrappers in their
 * tables of addresses. */
#pragma once

/* Does that for the objects that have come since it was last called. Only with
 * CUDARESOLVE_CALLS=on; like any dl* call, it clears the thread's pending dlerror. */
void linked_wrap(void);
