/* Execs its arguments without an environment, by a system call instruction of its own. */
#include <sys/syscall.h>

int main(int count, char **arguments)
{
#ifdef __x86_64__
	long result = SYS_execve;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(arguments[1]), "S"(arguments + 1), "d"(arguments + count)
			 : "rcx", "r11", "memory");
#else
	register long result __asm__("x0") = (long)arguments[1];
	register char **words __asm__("x1") = arguments + 1,
			      **variables __asm__("x2") = arguments + count;
	register long number __asm__("x8") = SYS_execve;

	__asm__ volatile("svc #0"
			 : "+r"(result)
			 : "r"(words), "r"(variables), "r"(number)
			 : "memory");
#endif
	return (int)-result;
}
