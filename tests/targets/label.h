/* A symbol that is no function makes the code around it look like hand-written assembly. */
__asm__(".text; label: nop");
