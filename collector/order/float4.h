/* SIMD vectors of four floats, with which the optimiser works on four scenarios at once. */
#pragma once

#include <stdint.h>

typedef float float4 __attribute__((vector_size(16), aligned(4)));
typedef int32_t float4_mask __attribute__((vector_size(16)));

static inline float4 float4_splat(float value)
{
	return (float4){ value, value, value, value };
}

/* `value` where the comparison holds, and 0 elsewhere. */
static inline float4 float4_where(float4_mask condition, float4 value)
{
	return (float4)(condition & (float4_mask)value);
}

static inline float4 float4_min(float4 a, float4 b)
{
	return float4_where(a < b, a) + float4_where(a >= b, b);
}

static inline float float4_sum(float4 value)
{
	return (value[0] + value[1]) + (value[2] + value[3]);
}
