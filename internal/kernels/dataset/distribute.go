package dataset

import (
	"slices"

	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// The values of auto_shard_policy.
const (
	shardOff = iota - 1
	shardAuto
	shardByFile
	shardByData
)

const (
	readingOps   = "TextLineDataset TFRecordDataset TFRecordDatasetV2"
	shufflingOps = "ShuffleDataset ShuffleDatasetV3"
	batchingOps  = "BatchDataset BatchDatasetV2 ParallelBatchDataset PaddedBatchDatasetV2 MapAndBatchDataset"
)

// autoShard gives a worker its part of a pipeline: some of the files if it reads any, or else some of the elements.
func autoShard(r *recipe) dataset {
	s := sharder{workers: r.positive("num_workers"), index: r.int("index", 0)}
	var part *dataset
	var err error
	switch policy := r.node.Int("auto_shard_policy"); policy {
	case shardOff:
		part = r.sources[0]
	case shardAuto, shardByFile:
		if part, err = s.byFile(r.sources[0]); status.CodeOf(err) != status.NotFound || policy == shardByFile {
			break
		}
		fallthrough
	case shardByData:
		part, err = s.byData(r.sources[0], r.node.Int("num_replicas"))
	default:
		err = status.Errorf(status.Unimplemented, "auto_shard_policy %d is not supported; use FILE or DATA", policy)
	}
	if r.fail(err); err != nil {
		return dataset{}
	}
	return *part
}

type sharder struct{ workers, index int }

// derive returns what an op makes of source and some numbers.
func derive(source *dataset, op string, define definition, attrs ops.Attrs, numbers ...int) (*dataset, error) {
	r := &recipe{sources: []*dataset{source}, operands: []*dense.Tensor{dense.Box(dense.Variant, source)}}
	for _, number := range numbers {
		r.operands = append(r.operands, dense.Scalar(int64(number)))
	}
	var err error
	if r.node, err = ops.NewNode(op, op, attrs.Encode()); err != nil {
		return nil, err
	}
	return r.make(define)
}

func (s sharder) shard(d *dataset, ofFiles bool) (*dataset, error) {
	of := d.structure()
	if len(of.dtypes) == 0 { // A reader declares nothing.
		of = structure{[]dense.DType{dense.String}, []dense.Shape{nil}}
	}
	attrs := ops.Attrs{"output_types": of.dtypes, "output_shapes": of.shapes, "require_non_empty": ofFiles}
	return derive(d, "ShardDataset", shard, attrs, s.workers, s.index)
}

func (s sharder) byData(d *dataset, replicas int) (*dataset, error) {
	switch {
	case among(unchangingOps, d.op()):
		return s.below(d, func(source *dataset) (*dataset, error) { return s.byData(source, replicas) })
	case d.op() == "RebatchDatasetV2":
		// Each worker sees every batch, and so takes its replicas' pieces of each, rather than batches of its own sizes.
		of := d.structure()
		for _, shape := range of.shapes {
			if shape.Rank() > 0 {
				shape[0] = dense.Unknown
			}
		}
		var err error
		attrs := ops.Attrs{"output_types": of.dtypes, "output_shapes": of.shapes}
		if d, err = derive(d.sources()[0], "RebatchDataset", splitBatches, attrs, replicas); err != nil {
			return nil, err
		}
	}
	return s.shard(d, false)
}

// below returns d over what change makes of each of its sources.
func (sharder) below(d *dataset, change func(source *dataset) (*dataset, error)) (_ *dataset, err error) {
	sources := slices.Clone(d.sources())
	for i := range sources {
		if sources[i], err = change(sources[i]); err != nil {
			return nil, err
		}
	}
	return d.recipe.over(sources...)
}

func (s sharder) byFile(d *dataset) (*dataset, error) {
	switch {
	case among(interleavingOps, d.op()) && readsFiles(d.recipe.functions["f"]):
		return s.below(d, s.names)
	case among(readingOps, d.op()):
		return s.shard(d, false)
	case len(d.sources()) == 0 || d.op() == "AssertCardinalityDataset":
		return nil, status.Errorf(status.NotFound, "the pipeline has %s, and can't be sharded by file; shard it by DATA",
			d.op())
	}
	return s.below(d, s.byFile)
}

// names shards a dataset of file names. Its shuffle moves behind the shard, or workers would overlap.
func (s sharder) names(d *dataset) (*dataset, error) {
	var shuffler *recipe
	var inOrder func(d *dataset) (*dataset, error)
	inOrder = func(d *dataset) (*dataset, error) {
		switch {
		case among(shufflingOps, d.op()):
			shuffler = d.recipe
			return inOrder(d.sources()[0])
		case len(d.sources()) == 0:
			return d, nil
		}
		return s.below(d, inOrder)
	}
	d, err := inOrder(d)
	if err == nil {
		d, err = s.shard(d, true)
	}
	if err != nil || shuffler == nil {
		return d, err
	}
	return shuffler.over(d)
}

func readsFiles(f *function) bool {
	return slices.ContainsFunc(f.library, func(def *pb.FunctionDef) bool {
		return slices.ContainsFunc(def.GetNodeDef(), func(n *pb.NodeDef) bool { return among(readingOps, n.GetOp()) })
	})
}

// batchSize returns the size that a pipeline gives its batches, or -1 if that can't be told.
func batchSize(d *dataset) int {
	switch {
	case among(batchingOps, d.op()):
		return d.recipe.int("batch_size", 0)
	case among(interleavingOps+" UnbatchDataset RebatchDataset RebatchDatasetV2 WindowDataset", d.op()):
		return dense.Unknown
	}
	size := dense.Unknown
	for i, source := range d.sources() {
		if i > 0 && batchSize(source) != size {
			return dense.Unknown
		}
		size = batchSize(source)
	}
	return size
}
