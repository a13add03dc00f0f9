// The timed loops. Each reads `a`, and perhaps `b`, of up to n by n elements, and writes `c`.
#ifndef BUNDLE_KERNELS_H
#define BUNDLE_KERNELS_H

void float_product(int n, const float *a, const float *b, float *c);
void double_product(int n, const double *a, const double *b, double *c);
void matrix_vector(int n, const float *a, const float *b, float *c);
void vector_matrix(int n, const float *a, const float *b, float *c);
void add(int n, const float *a, const float *b, float *c);
void transpose(int n, const float *a, float *c);
void whole_sum(int n, const float *a, float *c);
void row_sums(int n, const float *a, float *c);
void five_point_stencil(int n, const float *a, float *c);
void window_stencil(int n, const float *a, const float *b, float *c);

#endif
