// Exported forms of the inline string functions, for languages that can't use those.
#ifndef TENSORFLOW_C_TF_TSTRING_H_
#define TENSORFLOW_C_TF_TSTRING_H_

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/core/platform/ctstring.h"

#ifdef __cplusplus
extern "C" {
#endif

void TF_StringInit(TF_TString *s);
void TF_StringCopy(TF_TString *s, const char *data, size_t size);
void TF_StringAssignView(TF_TString *s, const char *data, size_t size);
const char *TF_StringGetDataPointer(const TF_TString *s);
TF_TString_Type TF_StringGetType(const TF_TString *s);
size_t TF_StringGetSize(const TF_TString *s);
size_t TF_StringGetCapacity(const TF_TString *s);
void TF_StringDealloc(TF_TString *s);

#ifdef __cplusplus
}
#endif

#endif
