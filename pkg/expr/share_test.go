package expr

import (
	"context"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/capacity"
)

func TestWaitingForRoomDoesNotCountAgainstAScriptsTime(t *testing.T) {
	t.Parallel()
	pool := capacity.NewPool(capacity.Size{Budget: 12 << 20, Ceiling: 100 << 20, Processors: 1})
	ctx := capacity.WithPool(t.Context(), pool)
	large, leader := capacity.Open(ctx, "a")
	if err := capacity.Take(large, 50<<20); err != nil {
		t.Fatal(err)
	}
	scope := scopeOver(t, `{}`)
	scope.Ctx, _ = capacity.Open(ctx, "a")
	scope.Limits.CodeTime = 2 * time.Second
	go func() {
		for pool.Usage().WaitingForMemory == 0 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		time.AfterFunc(scope.Limits.CodeTime+time.Second/2, leader.Close)
	}()
	began := time.Now()
	got := mustRun(t, scope, CompileScript(`return new Uint8Array(2e7).length`, AllItems))
	if got != "20000000" || time.Since(began) < scope.Limits.CodeTime {
		t.Errorf("got %s after %s", got, time.Since(began))
	}
}

func TestExpressionsGiveBackWhatTheyTook(t *testing.T) {
	t.Parallel()
	pool := capacity.NewPool(capacity.Size{Budget: 100 << 20, Ceiling: 100 << 20, Processors: 1})
	ctx, cancel := context.WithTimeout(capacity.WithPool(t.Context(), pool), time.Minute)
	defer cancel()
	scope := scopeOver(t, `{"id": 7}`)
	scope.Ctx, _ = capacity.Open(ctx, "a")
	// Each level needs the one processor while the level above waits for it.
	nested := `{{ [1].map(() => $evaluateExpression('{'+'{ [1].map(() => $evaluateExpression("{"+"{ [$json.id].map(n => n + 1)[0] }"+"}"))[0] }'+'}'))[0] }}`
	for source, want := range map[string]string{nested: "8", `{{ new Uint8Array(16e6).length }}`: "16000000"} {
		if value, err := Compile(source).Eval(scope); err != nil || shown(value) != want {
			t.Errorf("%s gave %s, %v", source, shown(value), err)
		}
	}
	scope.Session.Close()
	if usage := pool.Usage(); usage != (capacity.Usage{}) {
		t.Errorf("left over: %+v", usage)
	}
}
