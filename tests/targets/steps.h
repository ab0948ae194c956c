/* What the target programs share. Their first argument picks a scenario. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile int steps_taken;

/* A function that tests look for. The line number keeps linkers from folding two into one. */
#define STEP(name)                                                                                 \
	__attribute__((noinline, used)) static void step_##name(void)                              \
	{                                                                                          \
		steps_taken += __LINE__;                                                           \
	}

/* Applies a macro to 256 different numbers. */
#define TIMES_4(f, n) f(n##0) f(n##1) f(n##2) f(n##3)
#define TIMES_16(f, n) TIMES_4(f, n##0) TIMES_4(f, n##1) TIMES_4(f, n##2) TIMES_4(f, n##3)
#define TIMES_64(f, n) TIMES_16(f, n##0) TIMES_16(f, n##1) TIMES_16(f, n##2) TIMES_16(f, n##3)
#define TIMES_256(f) TIMES_64(f, 10) TIMES_64(f, 11) TIMES_64(f, 12) TIMES_64(f, 13)

/* By a name that does not get the program patched in place. */
#define OWN_MAPS "/proc/thread-self/maps"

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);            \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

struct scenario {
	const char *name;
	void (*play)(char **arguments);
};

#define SCENARIOS(...)                                                                             \
	int main(int count, char **arguments)                                                      \
	{                                                                                          \
		static const struct scenario scenarios[] = { __VA_ARGS__, { NULL, NULL } };        \
		const struct scenario *scenario = scenarios;                                       \
                                                                                                   \
		while (count > 1 && scenario->name && strcmp(scenario->name, arguments[1]) != 0)   \
			scenario++;                                                                \
		CHECK(scenario->name);                                                             \
		scenario->play(arguments + (count > 1 ? 2 : 1));                                   \
		return 0;                                                                          \
	}

#define SCENARIO(name)                                                                             \
	{                                                                                          \
#name, name                                                                        \
	}
