package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/tenon-ml/tenon/checkpoint"
	"github.com/tenon-ml/tenon/cluster"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/optim"
	"github.com/tenon-ml/tenon/tensor"
	"github.com/tenon-ml/tenon/vfs"
)

const (
	peakRate    = 3e-3
	weightDecay = 0.05
	logEvery    = 50 // Steps.
)

// trainer has no state but its variables: the images of a step follow from its number. So a run that is resumed
// ends with the same bits as one that never stopped.
//
// In a group, each process takes its share of a batch, and all apply the mean of their gradients. So they have the same
// variables at all times, and only the first needs to validate and to write files.
type trainer struct {
	options
	group          *cluster.Group
	training, held images
	epochSteps     int

	model     model
	optimizer *optim.Optimizer
	step      *eager.Function
}

func newTrainer(s *eager.Scope, o options, group *cluster.Group, training, held images) *trainer {
	t := &trainer{options: o, group: group, training: training, held: held, epochSteps: training.len() / o.batch}
	steps := o.epochs * t.epochSteps
	warmup := max(steps/10, 1)
	t.model = newModel(s, o.seed, group)
	t.optimizer = optim.NewAdamW(s, t.model.weights.Trainable(), peakRate, optim.WithWeightDecay(weightDecay),
		optim.WithSchedule(optim.Warmup(warmup, optim.Linear(max(steps-warmup, 1), 0))))
	t.step = eager.Trace(func(s *eager.Scope, batch []*eager.Handle) []*eager.Handle {
		score, gradients := t.differentiate(s, batch)
		means := group.Mean(s, append(score, gradients...)...)
		t.optimizer.Apply(s, means[len(score):])
		return means[:len(score)]
	})
	return t
}

func (t *trainer) leads() bool { return t.group.Rank() == 0 }

// differentiate returns the score of a batch, and the gradients of its loss.
func (t *trainer) differentiate(s *eager.Scope, batch []*eager.Handle) (score, gradients []*eager.Handle) {
	s, tape := grad.Record(s)
	score, trained := t.model.score(s, batch, nn.Training), t.model.weights.Trainable()
	gradients, err := tape.Gradient(score[0], trained)
	if err != nil {
		return score, slices.Repeat([]*eager.Handle{eager.Poison(err)}, len(trained))
	}
	return score, gradients
}

// train takes the steps that remain, and saves a checkpoint after each epoch and when ctx ends.
func (t *trainer) train(ctx context.Context, s *eager.Scope, out io.Writer) error {
	prefix, state := vfs.Join(t.out, "checkpoint"), t.optimizer.Variables()
	maps.Copy(state, t.model.weights.Variables())
	done, err := t.resume(s, prefix, state)
	if err != nil {
		return err
	}
	if done > 0 {
		fmt.Fprintf(out, "resuming from %s, after %d of %d steps\n", prefix, done, t.epochs*t.epochSteps)
	}
	var log *eventLog
	if t.leads() {
		if log, err = newEventLog(s.Context(), vfs.Join(t.out, "logs"), done+1); err != nil {
			return err
		}
	}
	for done < t.epochs*t.epochSteps {
		done, err = t.finishEpoch(ctx, s, done, log, out)
		stopped := errors.Is(err, errStopped)
		if err != nil && !stopped {
			return err
		}
		if t.leads() {
			if err := errors.Join(log.flush(s.Context()), checkpoint.Save(s.Context(), prefix, state)); err != nil {
				return err
			}
		}
		if stopped {
			fmt.Fprintf(out, "stopped after %d steps and saved %s; the same command carries on\n", done, prefix)
			return err
		}
	}
	return nil
}

var errStopped = fmt.Errorf("training was stopped: %w", context.Canceled)

// heed returns errStopped if ctx has ended on any process, so that all stop before the same step.
func (t *trainer) heed(ctx context.Context, s *eager.Scope) error {
	mine := op.Cast(s, ctx.Err() != nil, tensor.Int32)
	ended, err := eager.Item[int32](t.group.Sum(s, mine)[0])
	if ended > 0 {
		return errStopped
	}
	return err
}

// resume restores the checkpoint, if there is one, and returns the number of steps that have been taken.
func (t *trainer) resume(s *eager.Scope, prefix string, state map[string]*eager.Variable) (int, error) {
	// Other settings would give the count of steps another meaning.
	want := []int64{int64(t.epochs), int64(t.batch), int64(t.validation), t.seed}
	state["settings"] = eager.NewVariable(s, "settings", want)
	if t.leads() {
		if _, err := vfs.Stat(s.Context(), prefix+".index"); !errors.Is(err, fs.ErrNotExist) {
			if err := checkpoint.Restore(s.Context(), prefix, state); err != nil {
				return 0, err
			}
		}
	}
	if err := t.group.Synchronize(s, state); err != nil {
		return 0, err
	}
	got, err := eager.Data[int64](state["settings"].Read(s))
	if err != nil {
		return 0, err
	}
	if !slices.Equal(got, want) {
		return 0, fmt.Errorf("%s is of a run with --epochs %d --batch %d --validation %d --seed %d; "+
			"give those to carry on, or another --out to start afresh", prefix, got[0], got[1], got[2], got[3])
	}
	done, err := eager.Item[int64](t.optimizer.Steps().Read(s))
	return int(done), err
}

// finishEpoch trains until the end of an epoch or of ctx, and returns the number of steps that are then done.
func (t *trainer) finishEpoch(
	ctx context.Context, s *eager.Scope, done int, log *eventLog, out io.Writer,
) (int, error) {
	epoch := done / t.epochSteps
	order := rand.New(rand.NewPCG(uint64(t.seed), uint64(epoch))).Perm(t.training.len())
	bar := newProgress(out, fmt.Sprintf("epoch %d/%d", epoch+1, t.epochs), done%t.epochSteps, t.epochSteps)
	defer bar.close()
	var batch images
	var recent tally
	share := t.batch / t.group.Size()
	for end := (epoch + 1) * t.epochSteps; done < end; {
		if err := t.heed(ctx, s); err != nil {
			return done, err
		}
		batch.gather(t.training, order[done%t.epochSteps*t.batch+t.group.Rank()*share:][:share])
		loss, accuracy, err := measure(s, t.step, batch)
		if err != nil {
			return done, err
		}
		recent.add(loss, accuracy, t.batch)
		loss, accuracy = recent.means()
		bar.advance(fmt.Sprintf("loss %.4f, accuracy %.4f", loss, accuracy))
		if done++; done%logEvery == 0 || done == end {
			log.scalar(done, "training/loss", loss)
			log.scalar(done, "training/accuracy", accuracy)
			recent = tally{}
		}
	}
	if !t.leads() {
		return done, nil
	}
	loss, accuracy, err := t.model.evaluate(s, t.held)
	if err != nil {
		return done, err
	}
	log.scalar(done, "validation/loss", loss)
	log.scalar(done, "validation/accuracy", accuracy)
	bar.finish(fmt.Sprintf("validation loss %.4f, accuracy %.4f", loss, accuracy))
	return done, nil
}
