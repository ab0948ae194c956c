/* Has the kernel read what a prefetch list names, and leaves nothing that a program could see. */
#pragma once

/* It cannot fail: whatever is wrong with the list or with a file is passed over. */
void reads_start(const char *list_path);
