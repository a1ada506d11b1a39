// Graphs, functions, sessions and servers, as the library itself sees them.
#ifndef TENON_GRAPH_H_
#define TENON_GRAPH_H_

#include "base.h"
#include "tensorflow/c/c_api_experimental.h"

typedef const TF_DeviceList const_TF_DeviceList;
typedef const TF_Function const_TF_Function;
typedef const TF_FunctionOptions const_TF_FunctionOptions;
typedef const TF_Graph const_TF_Graph;
typedef const TF_ImportGraphDefOptions const_TF_ImportGraphDefOptions;
typedef const TF_Operation *const const_operation_pointer;
typedef const TF_Output const_TF_Output;
typedef const TF_SessionOptions const_TF_SessionOptions;
typedef const TF_WhileParams const_TF_WhileParams;

struct TF_AttrBuilder { tenon_ref ref; };
struct TF_DeprecatedSession { tenon_ref ref; };
struct TF_DeviceList { tenon_ref ref; };
struct TF_Function { tenon_ref ref; };
struct TF_Graph { tenon_ref ref; };
struct TF_ImportGraphDefOptions { tenon_ref ref; };
struct TF_ImportGraphDefResults { tenon_ref ref; };
struct TF_Operation { tenon_ref ref; };
struct TF_OperationDescription { tenon_ref ref; };
struct TF_Server { tenon_ref ref; };
struct TF_Session { tenon_ref ref; };
struct TF_SessionOptions { tenon_ref ref; };

#endif
