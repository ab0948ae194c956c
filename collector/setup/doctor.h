/* Tries each thing that onset uses, through the code that uses it. */
#pragma once

struct finding {
	const char *name;
	enum health {
		HEALTH_WORKS,
		HEALTH_LIMITED,
		HEALTH_MISSING, /* and recording works without it */
		HEALTH_BROKEN,	/* so that calls cannot be recorded */
	} health;
	char *detail;		/* what was tried, or what went wrong */
	const char *loss, *fix; /* NULL if it works */
};

/* Returns an array. It leaves the process as launcher_init does. */
struct finding *doctor_examine(void);
void findings_free(struct finding *findings);
