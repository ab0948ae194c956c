/*
 * How the probe gets into a program that no loader would preload it into. The collector stops the
 * process at its exec, writes a bootstrap into the unused end of its vDSO, and lets it go there.
 * That maps the probe's file and jumps to its ELF entry, which goes on to the program's. If a step
 * fails, the program starts without the probe. Assembly includes this too.
 */
#pragma once

/* The bootstrap maps this much of the file, which reserves room for the probe's data. */
#define BOOTSTRAP_MAPPED_SIZE (2 << 20)
