// Messages on the standard error, formatted as by printf.
#ifndef TENSORFLOW_C_LOGGING_H_
#define TENSORFLOW_C_LOGGING_H_

#include "tensorflow/c/c_api_macros.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum TF_LogLevel { TF_INFO = 0, TF_WARNING = 1, TF_ERROR = 2, TF_FATAL = 3 } TF_LogLevel;

// Is silent below the level in $TF_CPP_MIN_LOG_LEVEL. TF_FATAL then aborts the process.
void TF_Log(TF_LogLevel level, const char *format, ...);
// These log at TF_INFO, and are silent above the level in $TF_CPP_MAX_VLOG_LEVEL, which is 0 by default.
void TF_VLog(int level, const char *format, ...);
void TF_DVLog(int level, const char *format, ...);

#ifdef __cplusplus
}
#endif

#endif
