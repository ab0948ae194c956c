/*
 * Stands in for the C library's start files. Debian 12's have no landing pads, and a program's
 * pages are guarded only if all of its objects have.
 */
__attribute__((visibility("hidden"))) void *__dso_handle = &__dso_handle;

/* The loader leaves its own destructor in x0, and the count and the arguments on the stack. */
__asm__(".text; .globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined x30;"
	"bti c; mov x29, #0; mov x30, #0;"
	"mov x5, x0; ldr x1, [sp]; add x2, sp, #8; mov x3, #0; mov x4, #0; mov x6, sp;"
	"adrp x0, main; add x0, x0, :lo12:main; bl __libc_start_main; brk #0;"
	".cfi_endproc; .size _start, . - _start");
