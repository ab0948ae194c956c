// Unwinds through functions that have just been entered for the first time.
#include <cstdio>
#include <dlfcn.h>
#include <execinfo.h>
#include <stdexcept>

namespace shapes
{
struct Guard {
	~Guard()
	{
		std::puts("unwound");
	}
};

__attribute__((noinline)) void fail(int depth)
{
	void *frames[32];
	Dl_info found;
	Guard guard;

	dladdr(reinterpret_cast<void *>(fail), &found);
	std::printf("%d frames in %s\n", backtrace(frames, 32), found.dli_sname);
	if (depth > 0)
		throw std::runtime_error("thrown");
}
} // namespace shapes

int main(int count, char **)
{
	try {
		shapes::fail(count);
	} catch (const std::exception &error) {
		std::puts(error.what());
	}
}
