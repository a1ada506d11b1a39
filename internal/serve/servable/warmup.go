package servable

import (
	"bufio"
	"context"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-ml/tenon/internal/limits"
	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/internal/tfrecord"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

const mostWarmups = 1000

// warmUp runs the requests that come with the model, if there are any.
func (v *Version) warmUp(ctx context.Context, folder string) error {
	if v.settings.Warmups <= 0 {
		return nil
	}
	name := vfs.Join(folder, "assets.extra", "tf_serving_warmup_requests")
	file, err := vfs.Open(ctx, name)
	if status.CodeOf(err) == status.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	in := bufio.NewReader(file)
	for count := 1; ; count++ {
		record, err := tfrecord.Read(in, limits.Limits{})
		var log spb.PredictionLog
		switch {
		case err == io.EOF: //nolint:errorlint // One that is wrapped is a cut connection.
			return nil
		case err != nil:
		case count > mostWarmups:
			err = invalid("a file may have at most %d", mostWarmups)
		case proto.Unmarshal(record, &log) != nil:
			err = invalid("it is not a PredictionLog")
		}
		for i := 0; i < v.settings.Warmups && err == nil; i++ {
			err = v.replay(ctx, &log)
		}
		if err != nil {
			return status.Annotate(err, "warm-up record %d of %s", count, name)
		}
	}
}

func (v *Version) replay(ctx context.Context, log *spb.PredictionLog) (err error) {
	if v.settings.WarmupTime > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, v.settings.WarmupTime)
		defer cancel()
	}
	switch kind := log.GetLogType().(type) {
	case *spb.PredictionLog_PredictLog:
		_, err = v.Predict(ctx, kind.PredictLog.GetRequest())
	case *spb.PredictionLog_ClassifyLog:
		_, err = v.Classify(ctx, kind.ClassifyLog.GetRequest())
	case *spb.PredictionLog_RegressLog:
		_, err = v.Regress(ctx, kind.RegressLog.GetRequest())
	case *spb.PredictionLog_MultiInferenceLog:
		_, err = v.MultiInference(ctx, kind.MultiInferenceLog.GetRequest())
	default:
		err = status.Errorf(status.Unimplemented,
			"want a PredictionLog with a predict_log, classify_log, regress_log or multi_inference_log")
	}
	return err
}
