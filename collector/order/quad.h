/* Four numbers at a time, which the compiler keeps in one register. */
#pragma once

#include <stdint.h>

typedef float quad __attribute__((vector_size(16), aligned(4)));
typedef int32_t quad_mask __attribute__((vector_size(16)));

static inline quad quad_of(float value)
{
	return (quad){ value, value, value, value };
}

/* `value` where the comparison holds, and 0 elsewhere. */
static inline quad quad_if(quad_mask condition, quad value)
{
	return (quad)(condition & (quad_mask)value);
}

static inline quad quad_min(quad a, quad b)
{
	return quad_if(a < b, a) + quad_if(a >= b, b);
}

static inline quad quad_max(quad a, quad b)
{
	return quad_if(a > b, a) + quad_if(a <= b, b);
}

static inline float quad_sum(quad value)
{
	return (value[0] + value[1]) + (value[2] + value[3]);
}
