/*
 * For a large array of which most processes touch little or nothing. Linkers put common symbols
 * after all other data, so the probe's small variables share one page, and cost one fault.
 */
#pragma once

#define SPARSE __attribute__((common, visibility("hidden")))
