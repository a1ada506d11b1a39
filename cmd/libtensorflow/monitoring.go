package main

// #include "tenon.h"
import "C"

import (
	"math"
	"sync"

	"github.com/tenon-ml/tenon/internal/pb/capipb"
	"github.com/tenon-ml/tenon/metrics"
)

// metric is one of any kind, with the objects that C has been given for its cells.
type metric struct {
	cell       func(values []string) any
	unregister func()

	mu      sync.Mutex
	objects map[any]*C.tenon_cell
}

func metricOf[Cell any](m *metrics.Metric[Cell]) *metric {
	return &metric{
		cell: func(values []string) any { return m.Cell(values...) }, unregister: m.Delete,
		objects: map[any]*C.tenon_cell{},
	}
}

func labelTexts(first *C.const_string, count C.int) []string {
	texts := make([]string, count)
	for i, text := range sliceOf(first, count) {
		texts[i] = goString(text)
	}
	return texts
}

//export tenon_new_metric
func tenon_new_metric(kind C.tenon_metric_kind, cName, cHelp *C.const_char, buckets *C.TFE_MonitoringBuckets,
	first *C.const_string, count C.int, s *C.TF_Status,
) *C.tenon_metric {
	return produce(s, func() (*C.tenon_metric, error) {
		name, help, labels := goString(cName), goString(cHelp), labelTexts(first, count)
		var m *metric
		switch kind {
		case C.TENON_Counter:
			m = metricOf(metrics.NewCounter(name, help, labels...))
		case C.TENON_IntGauge:
			m = metricOf(metrics.NewIntGauge(name, help, labels...))
		case C.TENON_BoolGauge:
			m = metricOf(metrics.NewBoolGauge(name, help, labels...))
		case C.TENON_StringGauge:
			m = metricOf(metrics.NewStringGauge(name, help, labels...))
		default:
			m = metricOf(metrics.NewSampler(name, help, valueOf[[]float64](buckets), labels...))
		}
		return newObject[C.tenon_metric](m), nil
	})
}

//export tenon_metric_cell
func tenon_metric_cell(object *C.tenon_metric, first *C.const_string, count C.int) *C.tenon_cell {
	defer guard(nil)
	m := valueOf[*metric](object)
	cell := m.cell(labelTexts(first, count))
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.objects[cell] == nil {
		m.objects[cell] = newObject[C.tenon_cell](cell)
	}
	return m.objects[cell]
}

//export tenon_delete_metric
func tenon_delete_metric(object *C.tenon_metric) {
	defer guard(nil)
	if m, ok := deleteObject(object).(*metric); ok {
		m.unregister()
		for _, cell := range m.objects {
			deleteObject(cell)
		}
	}
}

//export TFE_MonitoringCounterCellIncrementBy
func TFE_MonitoringCounterCellIncrementBy(cell *C.TFE_MonitoringCounterCell, step C.int64_t) {
	defer guard(nil)
	valueOf[*metrics.Counter](cell).Add(int64(step))
}

//export TFE_MonitoringCounterCellValue
func TFE_MonitoringCounterCellValue(cell *C.TFE_MonitoringCounterCell) C.int64_t {
	defer guard(nil)
	return C.int64_t(valueOf[*metrics.Counter](cell).Value())
}

//export TFE_MonitoringIntGaugeCellSet
func TFE_MonitoringIntGaugeCellSet(cell *C.TFE_MonitoringIntGaugeCell, value C.int64_t) {
	defer guard(nil)
	valueOf[*metrics.IntGauge](cell).Set(int64(value))
}

//export TFE_MonitoringIntGaugeCellValue
func TFE_MonitoringIntGaugeCellValue(cell *C.TFE_MonitoringIntGaugeCell) C.int64_t {
	defer guard(nil)
	return C.int64_t(valueOf[*metrics.IntGauge](cell).Value())
}

//export TFE_MonitoringBoolGaugeCellSet
func TFE_MonitoringBoolGaugeCellSet(cell *C.TFE_MonitoringBoolGaugeCell, value C.bool) {
	defer guard(nil)
	valueOf[*metrics.BoolGauge](cell).Set(bool(value))
}

//export TFE_MonitoringBoolGaugeCellValue
func TFE_MonitoringBoolGaugeCellValue(cell *C.TFE_MonitoringBoolGaugeCell) C.bool {
	defer guard(nil)
	return C.bool(valueOf[*metrics.BoolGauge](cell).Value())
}

//export TFE_MonitoringStringGaugeCellSet
func TFE_MonitoringStringGaugeCellSet(cell *C.TFE_MonitoringStringGaugeCell, value *C.const_char) {
	defer guard(nil)
	valueOf[*metrics.StringGauge](cell).Set(goString(value))
}

// overwritable empties a buffer for a call that has no status with which to refuse it.
func overwritable(b *C.TF_Buffer) *C.TF_Buffer {
	storeInC(required(b), C.TF_Buffer{})
	return b
}

//export TFE_MonitoringStringGaugeCellValue
func TFE_MonitoringStringGaugeCellValue(cell *C.TFE_MonitoringStringGaugeCell, result *C.TF_Buffer) {
	run(nil, func() error {
		return fillBuffer(overwritable(result), []byte(valueOf[*metrics.StringGauge](cell).Value()))
	})
}

//export TFE_MonitoringNewExponentialBuckets
func TFE_MonitoringNewExponentialBuckets(scale, growth C.double, count C.int) *C.TFE_MonitoringBuckets {
	defer guard(nil)
	return newObject[C.TFE_MonitoringBuckets](metrics.Exponential(float64(scale), float64(growth), int(count)))
}

//export TFE_MonitoringDeleteBuckets
func TFE_MonitoringDeleteBuckets(buckets *C.TFE_MonitoringBuckets) {
	defer guard(nil)
	deleteObject(buckets)
}

//export TFE_MonitoringSamplerCellAdd
func TFE_MonitoringSamplerCellAdd(cell *C.TFE_MonitoringSamplerCell, value C.double) {
	defer guard(nil)
	valueOf[*metrics.Sampler](cell).Add(float64(value))
}

//export TFE_MonitoringSamplerCellValue
func TFE_MonitoringSamplerCellValue(cell *C.TFE_MonitoringSamplerCell, result *C.TF_Buffer) {
	run(nil, func() error {
		h := valueOf[*metrics.Sampler](cell).Value()
		if h.Count == 0 {
			h.Min, h.Max = math.MaxFloat64, -math.MaxFloat64
		}
		message := &capipb.HistogramProto{
			Min: h.Min, Max: h.Max, Num: float64(h.Count), Sum: h.Sum, SumSquares: h.SumSquares,
			BucketLimit: append(h.Bounds, math.MaxFloat64),
		}
		for _, count := range h.Buckets {
			message.Bucket = append(message.Bucket, float64(count))
		}
		return fillBufferWith(overwritable(result), message)
	})
}

//export TFE_MonitoringNewCounterReader
func TFE_MonitoringNewCounterReader(name *C.const_char) *C.TFE_MonitoringCounterReader {
	defer guard(nil)
	return newObject[C.TFE_MonitoringCounterReader](metrics.NewReader(goString(name)))
}

//export TFE_MonitoringReadCounter0
func TFE_MonitoringReadCounter0(reader *C.TFE_MonitoringCounterReader) C.int64_t {
	defer guard(nil)
	return C.int64_t(valueOf[*metrics.Reader](reader).Read())
}

//export TFE_MonitoringReadCounter1
func TFE_MonitoringReadCounter1(reader *C.TFE_MonitoringCounterReader, value *C.const_char) C.int64_t {
	defer guard(nil)
	return C.int64_t(valueOf[*metrics.Reader](reader).Read(goString(value)))
}

//export TFE_MonitoringDeleteCounterReader
func TFE_MonitoringDeleteCounterReader(reader *C.TFE_MonitoringCounterReader) {
	defer guard(nil)
	deleteObject(reader)
}
