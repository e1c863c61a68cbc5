/* Keeping a fork and our work in the loader apart.
 *
 * glibc can fail a child that is forked in the middle of a load, and a repair takes longer than the
 * load that it stands for. Each side waits for the other only briefly, as a constructor or a fork
 * handler may in turn be waiting for it. */
#pragma once

/* Call both under the loader's lock. They may nest. */
void fork_hold_off(void);
void fork_let_in(void);
