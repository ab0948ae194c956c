/* The code of the two libraries, of which main.c calls only a part. */
#define STB_DS_IMPLEMENTATION
#define STB_SPRINTF_IMPLEMENTATION
#include <stb/stb_ds.h>
#include <stb/stb_sprintf.h>
