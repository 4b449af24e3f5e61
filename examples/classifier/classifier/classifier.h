#ifndef CLASSIFIER_CLASSIFIER_H_
#define CLASSIFIER_CLASSIFIER_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs a float model on `count` values. Returns the index of its largest output, or -1. */
int classify(const char* model_path, const float* values, size_t count);

#ifdef __cplusplus
}
#endif

#endif
