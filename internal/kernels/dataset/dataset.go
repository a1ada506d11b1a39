// Package dataset has the ops of tf.data.
//
// Elements are pulled: the run that asks an iterator for one computes it, with all its threads in each op. Nothing
// runs ahead, so the parallel and prefetching ops give TensorFlow's deterministic order, and an iterator that is
// dropped leaves no goroutine behind.
package dataset

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/status"
)

// Register adds the family's ops.
func Register(r *ops.Registry) {
	for names, define := range definitions() {
		r.Add(names, transformation(define))
	}
	r.Add("DummySeedGenerator DummyMemoryCache", dummy)
	r.Add("WrapDatasetVariant UnwrapDatasetVariant", func(*ops.Node) ops.Kernel {
		return ops.Kernel{Shape: ops.SameShape, AnyRank: true, View: true}
	})
	r.Add("DatasetCardinality", property(func(d *dataset) int { return d.cardinality }))
	r.Add("ComputeBatchSize", property(batchSize))
	r.Add("GetOptions", property(options))
	r.Add("DatasetToGraph DatasetToGraphV2", toGraph)
	r.Add("DatasetFromGraph", fromGraph)
	r.Add("ReduceDataset", reduce, ops.Blocking)
	r.Add("DatasetToSingleElement", singleElement, ops.Blocking)
	r.Add("RemoteCall", remoteCall, ops.Blocking)

	r.Add("Iterator IteratorV2 AnonymousIterator AnonymousIteratorV2 AnonymousIteratorV3 OneShotIterator "+
		"MultiDeviceIterator AnonymousMultiDeviceIterator AnonymousMultiDeviceIteratorV3", createIterator)
	r.Add("MakeIterator MultiDeviceIteratorInit", makeIterator)
	r.Add("IteratorGetNext IteratorGetNextSync MultiDeviceIteratorGetNextFromShard", getNext, ops.Blocking)
	r.Add("IteratorGetNextAsOptional", getNextAsOptional, ops.Blocking)
	r.Add("DeleteIterator DeleteMultiDeviceIterator", deleteIterator)
	r.Add("IteratorToStringHandle MultiDeviceIteratorToStringHandle", toStringHandle)
	r.Add("IteratorFromStringHandle IteratorFromStringHandleV2 MultiDeviceIteratorFromStringHandle", fromStringHandle)
}

// definitions has the ops that make a dataset.
func definitions() map[string]definition {
	return map[string]definition{
		"TensorDataset":                     fromTensors,
		"TensorSliceDataset":                fromSlices,
		"RangeDataset":                      fromRange,
		"GeneratorDataset":                  generator,
		"TextLineDataset":                   textLines,
		"TFRecordDataset TFRecordDatasetV2": records,

		"RepeatDataset":               repeat,
		"TakeDataset":                 take,
		"SkipDataset":                 skip,
		"ShardDataset":                shard,
		"ZipDataset":                  zip,
		"ConcatenateDataset":          concatenate,
		"CacheDataset CacheDatasetV2": cache,
		"IgnoreErrorsDataset":         ignoreErrors,
		"AssertCardinalityDataset":    assertCardinality,
		"AutoShardDataset":            autoShard,
		unchangingOps:                 unchanged,

		"ShuffleDataset ShuffleDatasetV3 ShuffleAndRepeatDataset ShuffleAndRepeatDatasetV2": shuffle,

		"BatchDataset BatchDatasetV2 ParallelBatchDataset": batch,
		"PaddedBatchDatasetV2":                             paddedBatch,
		"MapAndBatchDataset":                               mapAndBatch,
		"UnbatchDataset":                                   unbatch,
		"RebatchDataset":                                   splitBatches,
		"RebatchDatasetV2":                                 rebatch,
		"WindowDataset":                                    window,

		"MapDataset ParallelMapDataset ParallelMapDatasetV2": mapped,
		"FilterDataset":    filter,
		"TakeWhileDataset": takeWhile,
		"ScanDataset":      scan,
		interleavingOps:    interleave,
	}
}

const (
	unchangingOps = "PrefetchDataset OptionsDataset ModelDataset FinalizeDataset OptimizeDataset OptimizeDatasetV2 " +
		"MaxIntraOpParallelismDataset PrivateThreadPoolDataset"
	interleavingOps = "FlatMapDataset InterleaveDataset ParallelInterleaveDatasetV2 ParallelInterleaveDatasetV3 " +
		"ParallelInterleaveDatasetV4"
)

// The cardinalities that are not counts, as TensorFlow numbers them.
const (
	infinite = -1
	unknown  = -2
)

// element is a Heap tensor for each component.
type element = []*dense.Tensor

// puller returns the next element, or nil at the end.
type puller func() (element, error)

// dataset is what a variant tensor holds. It is safe for concurrent use.
type dataset struct {
	cardinality int
	// start begins one pass over the elements. What it opens through c is closed with c.
	start func(c *cursor) puller
	// recipe is what it was made from, and is nil for a window.
	recipe *recipe
	// stages counts it and the datasets behind it, each as often as it is used.
	stages int
}

// maxStages bounds a pipeline, since whatever walks one recurses.
const maxStages = 10_000

func tooManyStages() error {
	return status.Errorf(status.ResourceExhausted, "the dataset is over the limit of %d stages; make it in a loop of "+
		"its own, such as flat_map, rather than one stage at a time", maxStages)
}

// definition makes the dataset of an op. It may report a fault through the recipe, and return anything then.
type definition func(r *recipe) dataset

func transformation(define definition) ops.Builder {
	return func(n *ops.Node) ops.Kernel {
		functions := functionsOf(n)
		k := ops.Kernel{State: ops.ReadOnly, AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) error {
			r, err := newRecipe(n, functions, c)
			if err != nil {
				return err
			}
			d, err := r.make(define)
			dense.Data[any](c.Out[0])[0] = d
			return err
		}}
		if len(functions) > 0 && slices.Contains(n.In, dense.Resource) {
			k.State = ops.Effect // The function may write what it captures, which is then no constant of the graph.
		}
		return k
	}
}

// placeholder is the resource of an op that TensorFlow lets stand for "make your own".
type placeholder struct{}

func dummy(*ops.Node) ops.Kernel {
	return ops.Kernel{State: ops.ReadOnly, Shape: ops.Scalars, Run: func(c *ops.Call) error {
		dense.Data[any](c.Out[0])[0] = placeholder{}
		return nil
	}}
}

func datasetIn(t *dense.Tensor) (*dataset, error) {
	if d, ok := t.Boxed().(*dataset); ok && d != nil && t.Rank() == 0 {
		return d, nil
	}
	return nil, ops.Invalidf("want a scalar that holds a dataset, got %v, which holds none", t)
}

// property returns the builder of an op that tells something of a dataset.
func property[T int | string](of func(d *dataset) T) ops.Builder {
	return func(*ops.Node) ops.Kernel {
		return ops.Kernel{State: ops.ReadOnly, AnyRank: true, Shape: ops.Scalars, Run: func(c *ops.Call) error {
			d, err := datasetIn(c.In[0])
			if err != nil {
				return err
			}
			switch value := any(of(d)).(type) {
			case int:
				c.Out[0].SetInt(0, value)
			case string:
				dense.Data[string](c.Out[0])[0] = value
			}
			return nil
		}}
	}
}

// options returns a message of the options along the pipeline. Joining messages merges them, and the last wins.
func options(d *dataset) (merged string) {
	for _, source := range d.sources() {
		merged += options(source)
	}
	if d.op() == "OptionsDataset" {
		merged += d.recipe.node.String("serialized_options")
	}
	return merged
}

func (d *dataset) op() string {
	if d.recipe == nil {
		return ""
	}
	return d.recipe.node.Op()
}

// sources returns the datasets that d transforms.
func (d *dataset) sources() []*dataset {
	if d.recipe == nil {
		return nil
	}
	return d.recipe.sources
}
