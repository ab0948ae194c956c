/* A row of small functions in probe/ARCH/ticks.S. The nth calls constructors_tick(n). */
#pragma once

#define ARCH_TICK_COUNT 512
#define ARCH_TICK_SIZE 16

#ifndef __ASSEMBLER__
__attribute__((visibility("hidden"))) extern const char arch_constructor_ticks[];
#endif
