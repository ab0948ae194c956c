/* Opens the libraries that it is given. They are found through its own RUNPATH. */
#include "steps.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

STEP(opened)

static void use(void *library)
{
	CHECK(library);
	step_opened();
	printf("%d\n", ((int (*)(void))dlsym(library, "plugin_answer"))());
	CHECK(!dlclose(library));
}

static void opens(char **names)
{
	for (; *names; names++)
		use(dlopen(*names, RTLD_NOW));
}

static void isolated(char **names)
{
	use(dlmopen(LM_ID_NEWLM, names[0], RTLD_NOW));
}

static void deep(char **names)
{
	use(dlopen(names[0], RTLD_NOW | RTLD_DEEPBIND));
}

/* As a JVM does. The library then lands above the reservation, with no room for its stubs. */
static void reserved(char **names)
{
	const size_t size = (size_t)8 << 30, hole = 4 << 20;
	char *memory =
		mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	CHECK(memory != MAP_FAILED && !munmap(memory + size - hole, hole));
	opens(names);
}

static int count_mappings(void)
{
	FILE *maps;
	int count = 0;

	maps = fopen(OWN_MAPS, "r");
	for (int byte; (byte = getc(maps)) != EOF;)
		count += byte == '\n';
	fclose(maps);
	return count;
}

static void repeated(char **names)
{
	int before;

	opens(names);
	before = count_mappings();
	for (int round = 0; round < 50; round++)
		opens(names);
	CHECK(count_mappings() == before);
}

static void *protect_holes(void *unused)
{
	for (const size_t size = 1 << 20;;) {
		char *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (mprotect(memory, size, PROT_NONE) || munmap(memory, size))
			return NULL;
	}
}

/* Another thread keeps taking the place that the library has just left, as a JIT might. */
static void contested(char **names)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, protect_holes, NULL));
	for (int round = 0; round < 1000; round++)
		CHECK(!dlclose(dlopen(names[0], RTLD_NOW)));
}

SCENARIOS(SCENARIO(contested), SCENARIO(opens), SCENARIO(isolated), SCENARIO(deep),
	  SCENARIO(reserved), SCENARIO(repeated))
