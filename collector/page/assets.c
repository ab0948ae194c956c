#include "collector/page/assets.h"

#define BEGIN(name) ".globl " #name "\n.hidden " #name "\n" #name ":\n"
#define FILE(name) ".incbin \"collector/page/assets/" name "\"\n"
#define END ".byte 0\n"

/* The scripts become one, and share its scope. main.js starts the page, so it comes last. */
/* clang-format off */
__asm__(".pushsection .rodata\n"
	BEGIN(page_template) FILE("page.html") END
	BEGIN(page_style) FILE("page.css") END
	BEGIN(page_script)
	FILE("data.js")
	FILE("dom.js")
	FILE("format.js")
	FILE("tooltip.js")
	FILE("layout.js")
	FILE("table.js")
	FILE("theme.js")
	FILE("summary.js")
	FILE("answer.js")
	FILE("zoom.js")
	FILE("rates.js")
	FILE("lanes.js")
	FILE("path.js")
	FILE("processes.js")
	FILE("waterfall.js")
	FILE("timeline.js")
	FILE("flame.js")
	FILE("colours.js")
	FILE("strips.js")
	FILE("cells.js")
	FILE("pages.js")
	FILE("listings.js")
	FILE("changes.js")
	FILE("missing.js")
	FILE("main.js")
	END
	".popsection\n");
/* clang-format on */
