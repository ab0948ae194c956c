/* The launcher's reader works for a command, and may outlast it. */
#pragma once

/* These wait until the readers have ended: those that are our children, or in our process group. */
void prefetch_readers_await_children(void);
void prefetch_readers_await_group(void);
