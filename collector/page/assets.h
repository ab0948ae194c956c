/* The files in assets/, as they are built into onset. */
#pragma once

/* It has a {{NAME}} for each of the policy, the style, the data and the script. */
extern const char page_template[];
extern const char page_style[];
extern const char page_script[];
