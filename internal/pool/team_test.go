package pool

import (
	"sync"
	"sync/atomic"
	"testing"
)

func TestEveryTaskRunsOnceOnAMemberOfItsOwn(t *testing.T) {
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			team := NewTeam(0)
			busy := make([]atomic.Bool, team.Size())
			for tasks := range 200 {
				runs := make([]int, tasks)
				team.For(tasks, func(member, task int) {
					if busy[member].Swap(true) {
						t.Errorf("member %d has two tasks at once", member)
					}
					runs[task]++
					busy[member].Store(false)
				})
				for task, n := range runs {
					if n != 1 {
						t.Errorf("task %d of %d ran %d times", task, tasks, n)
					}
				}
			}
		})
	}
	group.Wait()
}

func TestCancellationSkipsTheRemainingTasks(t *testing.T) {
	team, done := NewTeam(0), make(chan struct{})
	team.Begin(done)
	defer team.End()
	var ran atomic.Int32
	stop := sync.OnceFunc(func() { close(done) })
	team.For(1000, func(int, int) {
		stop()
		ran.Add(1)
	})
	if n := int(ran.Load()); n > team.Size() || !team.Stopped() {
		t.Errorf("%d tasks ran on %d members", n, team.Size())
	}
}

func TestPanicReachesTheCallerAndSparesTheTeam(t *testing.T) {
	team := NewTeam(0)
	func() {
		defer func() {
			if cause := recover(); cause != "last" {
				t.Errorf("recovered %v", cause)
			}
		}()
		team.For(100, func(_, task int) {
			if task == 99 {
				panic("last")
			}
		})
	}()
	var ran atomic.Int32
	if team.For(10, func(int, int) { ran.Add(1) }); ran.Load() != 10 {
		t.Errorf("%d of 10 tasks ran afterwards", ran.Load())
	}
}
