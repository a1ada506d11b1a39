// Defines ops, and their shape functions. kernels.h gives them the code that computes.
#ifndef TENSORFLOW_C_OPS_H_
#define TENSORFLOW_C_OPS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_OpDefinitionBuilder TF_OpDefinitionBuilder;
typedef struct TF_ShapeInferenceContext TF_ShapeInferenceContext;
typedef struct TF_ShapeHandle TF_ShapeHandle;
typedef struct TF_DimensionHandle TF_DimensionHandle;

TF_OpDefinitionBuilder *TF_NewOpDefinitionBuilder(const char *op);
// Reports any fault in the specs. It deletes the builder, even then.
void TF_RegisterOpDefinition(TF_OpDefinitionBuilder *builder, TF_Status *status);
// For a builder that is not to be registered.
void TF_DeleteOpDefinitionBuilder(TF_OpDefinitionBuilder *builder);

// Such as "T: {half, float}", "N: int >= 2", "axes: list(int) = []" and "mode: {'a', 'b'} = 'a'".
void TF_OpDefinitionBuilderAddAttr(TF_OpDefinitionBuilder *builder, const char *spec);
// Such as "x: float", "x: T" and "items: N * T".
void TF_OpDefinitionBuilderAddInput(TF_OpDefinitionBuilder *builder, const char *spec);
void TF_OpDefinitionBuilderAddOutput(TF_OpDefinitionBuilder *builder, const char *spec);
// A stateful op runs even if nothing reads its results.
void TF_OpDefinitionBuilderSetIsStateful(TF_OpDefinitionBuilder *builder, bool value);
// These four are recorded in the op's signature.
void TF_OpDefinitionBuilderSetIsCommutative(TF_OpDefinitionBuilder *builder, bool value);
void TF_OpDefinitionBuilderSetIsAggregate(TF_OpDefinitionBuilder *builder, bool value);
void TF_OpDefinitionBuilderSetAllowsUninitializedInput(TF_OpDefinitionBuilder *builder, bool value);
void TF_OpDefinitionBuilderDeprecated(TF_OpDefinitionBuilder *builder, int graph_version, const char *explanation);
// The function may be called on any thread, and the kernel's results must agree with it.
void TF_OpDefinitionBuilderSetShapeInferenceFunction(TF_OpDefinitionBuilder *builder,
                                                     void (*infer)(TF_ShapeInferenceContext *, TF_Status *));

// A shape, of which the rank or any size may be unknown. A new one has an unknown rank.
TF_ShapeHandle *TF_NewShapeHandle(void);
TF_ShapeHandle *TF_ShapeInferenceContextScalar(TF_ShapeInferenceContext *context);
TF_ShapeHandle *TF_ShapeInferenceContextVectorFromSize(TF_ShapeInferenceContext *context, size_t size);
void TF_DeleteShapeHandle(TF_ShapeHandle *shape);

int64_t TF_ShapeInferenceContextNumInputs(TF_ShapeInferenceContext *context);
void TF_ShapeInferenceContextGetInput(TF_ShapeInferenceContext *context, int index, TF_ShapeHandle *result,
                                      TF_Status *status);
// An output that is not set has an unknown rank.
void TF_ShapeInferenceContextSetOutput(TF_ShapeInferenceContext *context, int index, TF_ShapeHandle *shape,
                                       TF_Status *status);
// Gives every output an unknown rank.
void TF_ShapeInferenceContextSetUnknownShape(TF_ShapeInferenceContext *context, TF_Status *status);
void TF_ShapeInferenceContext_GetAttrType(TF_ShapeInferenceContext *context, const char *name, TF_DataType *result,
                                          TF_Status *status);

// An unknown rank is -1.
int64_t TF_ShapeInferenceContextRank(TF_ShapeInferenceContext *context, TF_ShapeHandle *shape);
int TF_ShapeInferenceContextRankKnown(TF_ShapeInferenceContext *context, TF_ShapeHandle *shape);
// These fail if the shape can't have such a rank, and otherwise give all that is then known of it.
void TF_ShapeInferenceContextWithRank(TF_ShapeInferenceContext *context, TF_ShapeHandle *shape, int64_t rank,
                                      TF_ShapeHandle *result, TF_Status *status);
void TF_ShapeInferenceContextWithRankAtLeast(TF_ShapeInferenceContext *context, TF_ShapeHandle *shape, int64_t rank,
                                             TF_ShapeHandle *result, TF_Status *status);
void TF_ShapeInferenceContextWithRankAtMost(TF_ShapeInferenceContext *context, TF_ShapeHandle *shape, int64_t rank,
                                            TF_ShapeHandle *result, TF_Status *status);
// Gives the sizes from start up to end. A negative position counts from the back.
void TF_ShapeInferenceContextSubshape(TF_ShapeInferenceContext *context, TF_ShapeHandle *shape, int64_t start,
                                      int64_t end, TF_ShapeHandle *result, TF_Status *status);
void TF_ShapeInferenceContextConcatenateShapes(TF_ShapeInferenceContext *context, TF_ShapeHandle *first,
                                               TF_ShapeHandle *second, TF_ShapeHandle *result, TF_Status *status);

// One size, which is -1 if it is unknown, as it is in a new handle and for a position out of range.
TF_DimensionHandle *TF_NewDimensionHandle(void);
void TF_ShapeInferenceContextDim(TF_ShapeInferenceContext *context, TF_ShapeHandle *shape, int64_t position,
                                 TF_DimensionHandle *result);
int64_t TF_DimensionHandleValue(TF_DimensionHandle *size);
int TF_DimensionHandleValueKnown(TF_DimensionHandle *size);
void TF_DeleteDimensionHandle(TF_DimensionHandle *size);

#ifdef __cplusplus
}
#endif

#endif
