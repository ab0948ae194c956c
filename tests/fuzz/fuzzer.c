/* libFuzzer's entry point. $EXERCISE is ring, elf, llvm, list or trace. */
#include "tests/fuzz/exercises.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const char *exercise = getenv("EXERCISE") ?: "trace";

	if (!strcmp(exercise, "ring"))
		exercise_ring(bytes, size);
	else if (!strcmp(exercise, "elf"))
		exercise_elf(bytes, size);
	else if (!strcmp(exercise, "llvm"))
		exercise_llvm(bytes, size);
	else if (!strcmp(exercise, "list"))
		exercise_list(bytes, size);
	else
		exercise_trace(bytes, size);
	return 0;
}
