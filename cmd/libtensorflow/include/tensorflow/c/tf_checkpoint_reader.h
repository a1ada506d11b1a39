// Reads the tensors of a checkpoint. Part of c_api_experimental.h.
#ifndef TENSORFLOW_C_TF_CHECKPOINT_READER_H_
#define TENSORFLOW_C_TF_CHECKPOINT_READER_H_

#include <stdint.h>

#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_CheckpointReader TF_CheckpointReader;

// The prefix is the name of the index file without ".index".
TF_CheckpointReader *TF_NewCheckpointReader(const char *prefix, TF_Status *status);
void TF_DeleteCheckpointReader(TF_CheckpointReader *reader);

// The keys are sorted, and last as long as the reader. An index out of range gives NULL.
int TF_CheckpointReaderSize(TF_CheckpointReader *reader);
const char *TF_CheckpointReaderGetVariable(TF_CheckpointReader *reader, int index);
int TF_CheckpointReaderHasTensor(TF_CheckpointReader *reader, const char *key);

// An absent key gives 0 for the dtype, -1 for the rank, and NOT_FOUND where there is a status.
TF_DataType TF_CheckpointReaderGetVariableDataType(TF_CheckpointReader *reader, const char *key);
int TF_CheckpointReaderGetVariableNumDims(TF_CheckpointReader *reader, const char *key);
void TF_CheckpointReaderGetVariableShape(TF_CheckpointReader *reader, const char *key, int64_t *dims, int rank,
                                         TF_Status *status);
TF_Tensor *TF_CheckpointReaderGetTensor(TF_CheckpointReader *reader, const char *key, TF_Status *status);

#ifdef __cplusplus
}
#endif

#endif
