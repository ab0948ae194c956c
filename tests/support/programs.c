#include "tests/support/programs.h"

#include "shm/os/arch.h"
#include "tests/support/harness.h"

#include <elf.h>

void build_sparse_program(void)
{
	ok("{ echo '#include <stdlib.h>'; echo '#include <unistd.h>'; for i in $(seq 200); do "
	   "echo \"void f$i(void) { __asm__(\\\".fill $((i %% 10 ? 1000 : 25)), 4, %#x "
	   "/* $i */\\\"); }\"; done;"
	   "echo 'void (*all[])(void) = { 0,'; seq -f f%%g, 200; echo '};';"
	   "echo 'int main(int n, char **a) { while (*++a) if (!atoi(*a)) usleep(400000); else "
	   "for (int i = 200 - 200 %% atoi(*a); i; i -= atoi(*a)) all[i](); }'; } >app.c;"
	   "cc -O2 -fPIC -ffunction-sections -fno-toplevel-reorder -c app.c; cc app.o -o app",
	   SYS_MACHINE == EM_AARCH64 ? 0xd503201f : 0x90909090 /* four bytes of no-ops */);
}

const char *functions_by_address(const char *file, const char *pattern)
{
	return ok("nm -n '%s' | awk '{ print $3 }' | grep -xE '%s' | xargs", file, pattern);
}

void expect_every_tenth_together(const char *file)
{
	expect_within(functions_by_address(file, "f[0-9]+"), EVERY_TENTH);
}
