// Reads counters by name, the runtime's own included.
#ifndef TENSORFLOW_C_EAGER_C_API_EXPERIMENTAL_READER_H_
#define TENSORFLOW_C_EAGER_C_API_EXPERIMENTAL_READER_H_

#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TFE_MonitoringCounterReader TFE_MonitoringCounterReader;

TFE_MonitoringCounterReader *TFE_MonitoringNewCounterReader(const char *name);
// These return how much a cell has grown since the reader was made, and 0 if there is no such cell.
int64_t TFE_MonitoringReadCounter0(TFE_MonitoringCounterReader *reader);
int64_t TFE_MonitoringReadCounter1(TFE_MonitoringCounterReader *reader, const char *value);
// TensorFlow's library has no way to delete one.
void TFE_MonitoringDeleteCounterReader(TFE_MonitoringCounterReader *reader);

#ifdef __cplusplus
}
#endif

#endif
