/* A real C program for LLVM's profiles: stb's image codecs. It writes an image and reads it back.
 */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#ifndef __clang_analyzer__
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

enum {
	SIDE = 16,
	CHANNELS = 3,
};

static unsigned char file[1 << 16];
static int file_size;

static void append(void *context, void *bytes, int size)
{
	(void)context;
	memcpy(file + file_size, bytes, (size_t)size);
	file_size += size;
}

int main(int count, char **arguments)
{
	const char *format = count > 1 ? arguments[1] : "bmp";
	unsigned char pixels[SIDE * SIDE * CHANNELS], *decoded;
	int width, height, channels;

	for (size_t index = 0; index < sizeof(pixels); index++)
		pixels[index] = (unsigned char)(index * index);
	if (!strcmp(format, "png"))
		stbi_write_png_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels, 0);
	else if (!strcmp(format, "jpeg"))
		stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels, 80);
	else
		stbi_write_bmp_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels);
	decoded = stbi_load_from_memory(file, file_size, &width, &height, &channels, 0);
	stbi_image_free(decoded);
	return !decoded || width != SIDE;
}
#endif
