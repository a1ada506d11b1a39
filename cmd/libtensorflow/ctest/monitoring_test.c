// Counters, gauges, samplers and readers.
#include <float.h>

#include "extension_support.h"
#include "tensorflow/c/eager/c_api_experimental_reader.h"

TEST(monitoring_a_reader_counts_from_its_making) {
  TFE_MonitoringCounter1 *counter;
  OK(counter = TFE_MonitoringNewCounter1("/test/calls", status, "", "kind"));
  TFE_MonitoringCounterCellIncrementBy(TFE_MonitoringGetCellCounter1(counter, "a"), 5);
  TFE_MonitoringCounterReader *reader = TFE_MonitoringNewCounterReader("/test/calls");
  TFE_MonitoringCounterCellIncrementBy(TFE_MonitoringGetCellCounter1(counter, "a"), 2);
  CHECK_INT(TFE_MonitoringReadCounter1(reader, "a"), 2);
  CHECK_INT(TFE_MonitoringReadCounter1(reader, "b"), 0);
  CHECK_INT(TFE_MonitoringReadCounter0(reader), 0);
}

TEST(monitoring_every_label_tells_cells_apart) {
  TFE_MonitoringStringGauge4 *gauge;
  OK(gauge = TFE_MonitoringNewStringGauge4("/test/texts", status, "", "a", "b", "c", "d"));
  TFE_MonitoringStringGaugeCellSet(TFE_MonitoringGetCellStringGauge4(gauge, "1", "2", "3", "4"), "set");
  TF_Buffer *same = TF_NewBuffer(), *other = TF_NewBuffer();
  TFE_MonitoringStringGaugeCellValue(TFE_MonitoringGetCellStringGauge4(gauge, "1", "2", "3", "4"), same);
  TFE_MonitoringStringGaugeCellValue(TFE_MonitoringGetCellStringGauge4(gauge, "1", "2", "3", "5"), other);
  CHECK(same->length == 3 && buffer_has(same, "set") && other->length == 0);
}

TEST(monitoring_an_empty_histogram_has_its_bounds) {
  TFE_MonitoringSampler2 *sampler;
  TFE_MonitoringBuckets *buckets = TFE_MonitoringNewExponentialBuckets(3, 2, 2);
  OK(sampler = TFE_MonitoringNewSampler2("/test/sizes", buckets, status, "", "a", "b"));
  TF_Buffer *histogram = TF_NewBuffer();
  TFE_MonitoringSamplerCellValue(TFE_MonitoringGetCellSampler2(sampler, "1", "2"), histogram);
  CHECK(memmem(histogram->data, histogram->length, (double[]){3, 6, DBL_MAX}, 3 * sizeof(double)));
  CHECK(!memcmp((char *)histogram->data + 1, &(double){DBL_MAX}, sizeof(double)));  // The minimum.
}

#define CYCLE(Kind, ...)                                                      \
  do {                                                                        \
    TFE_Monitoring##Kind *metric;                                             \
    OK(metric = TFE_MonitoringNew##Kind(name, __VA_ARGS__, "Help.", "kind")); \
    CHECK(TFE_MonitoringGetCell##Kind(metric, "a"));                          \
    TFE_MonitoringDelete##Kind(metric);                                       \
  } while (0)

static void cycle_metrics(void) {
  static int count;
  char name[32];
  sprintf(name, "/test/%d", count++);
  TFE_MonitoringBuckets *buckets = TFE_MonitoringNewExponentialBuckets(1, 2, 4);
  CYCLE(Counter1, status);
  CYCLE(IntGauge1, status);
  CYCLE(BoolGauge1, status);
  CYCLE(StringGauge1, status);
  CYCLE(Sampler1, buckets, status);
  TFE_MonitoringDeleteBuckets(buckets);
  TFE_MonitoringDeleteCounterReader(TFE_MonitoringNewCounterReader(name));
}

TEST(monitoring_leaves_memory_flat) { CHECK_FLAT(cycle_metrics); }
