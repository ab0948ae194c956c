/* The program that the manual's commands are tried on: it prints a file's most frequent words. */
#include <stb/stb_ds.h>
#include <stb/stb_sprintf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tally {
	char *key;
	int value;
};

static int most_first(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return b->value - a->value ?: strcmp(a->key, b->key);
}

static struct tally *count(FILE *input, int by_line)
{
	struct tally *tallies = NULL;
	char text[256];

	sh_new_arena(tallies);
	while (fscanf(input, by_line ? " %255[^\n]" : "%255s", text) == 1) {
		const int seen = shget(tallies, text);

		shput(tallies, text, seen + 1);
	}
	return tallies;
}

int main(int argc, char **argv)
{
	struct tally *tallies;
	FILE *input;

	if (argc < 2 || !strcmp(argv[1], "--help")) {
		puts("usage: app [--lines] FILE");
		return 0;
	}
	input = fopen(argv[argc - 1], "r");
	if (!input) {
		perror(argv[argc - 1]);
		return 1;
	}
	tallies = count(input, !strcmp(argv[1], "--lines"));
	fclose(input);
	qsort(tallies, shlenu(tallies), sizeof(*tallies), most_first);
	for (size_t index = 0; index < shlenu(tallies) && index < 10; index++) {
		char line[300];

		stbsp_snprintf(line, sizeof(line), "%6d %s", tallies[index].value,
			       tallies[index].key);
		puts(line);
	}
	shfree(tallies);
	return 0;
}
