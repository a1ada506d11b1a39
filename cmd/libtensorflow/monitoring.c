// The functions of each kind of metric with each number of labels, which differ only in their types.
#include "_cgo_export.h"

#define PARAMETERS0
#define PARAMETERS1 , const char *a
#define PARAMETERS2 PARAMETERS1, const char *b
#define PARAMETERS3 PARAMETERS2, const char *c
#define PARAMETERS4 PARAMETERS3, const char *d
#define TEXTS0 NULL, 0
#define TEXTS1 (const char *[]){a}, 1
#define TEXTS2 (const char *[]){a, b}, 2
#define TEXTS3 (const char *[]){a, b, c}, 3
#define TEXTS4 (const char *[]){a, b, c, d}, 4

#define CELLS_AND_DELETE(Kind, n)                                                                                \
  TFE_Monitoring##Kind##Cell *TFE_MonitoringGetCell##Kind##n(TFE_Monitoring##Kind##n *metric PARAMETERS##n) {    \
    return (TFE_Monitoring##Kind##Cell *)tenon_metric_cell((tenon_metric *)metric, TEXTS##n);                    \
  }                                                                                                              \
  void TFE_MonitoringDelete##Kind##n(TFE_Monitoring##Kind##n *metric) { tenon_delete_metric((tenon_metric *)metric); }

#define METRIC(Kind, n)                                                                                          \
  TFE_Monitoring##Kind##n *TFE_MonitoringNew##Kind##n(const char *name, TF_Status *status,                       \
                                                      const char *help PARAMETERS##n) {                          \
    return (TFE_Monitoring##Kind##n *)tenon_new_metric(TENON_##Kind, name, help, NULL, TEXTS##n, status);        \
  }                                                                                                              \
  CELLS_AND_DELETE(Kind, n)

#define SAMPLER(n)                                                                                               \
  TFE_MonitoringSampler##n *TFE_MonitoringNewSampler##n(const char *name, TFE_MonitoringBuckets *buckets,        \
                                                        TF_Status *status, const char *help PARAMETERS##n) {     \
    return (TFE_MonitoringSampler##n *)tenon_new_metric(TENON_Sampler, name, help, buckets, TEXTS##n, status);   \
  }                                                                                                              \
  CELLS_AND_DELETE(Sampler, n)

METRIC(Counter, 0) METRIC(Counter, 1) METRIC(Counter, 2)
METRIC(IntGauge, 0) METRIC(IntGauge, 1) METRIC(IntGauge, 2)
METRIC(BoolGauge, 0) METRIC(BoolGauge, 1) METRIC(BoolGauge, 2)
METRIC(StringGauge, 0) METRIC(StringGauge, 1) METRIC(StringGauge, 2) METRIC(StringGauge, 3) METRIC(StringGauge, 4)
SAMPLER(0) SAMPLER(1) SAMPLER(2)
