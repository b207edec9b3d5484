package hub

import (
	"context"
	"fmt"
	"sync"
)

type noticesKey struct{}

type notices struct {
	say  func(line string)
	said sync.Map
}

// WithNotices has this package say when it waits for long, or does without a token. It says each line once.
func WithNotices(ctx context.Context, say func(line string)) context.Context {
	return context.WithValue(ctx, noticesKey{}, &notices{say: say})
}

func notify(ctx context.Context, format string, args ...any) {
	listener, listening := ctx.Value(noticesKey{}).(*notices)
	if !listening {
		return
	}
	line := fmt.Sprintf(format, args...)
	_, repeated := listener.said.LoadOrStore(line, true)
	if !repeated {
		listener.say(line)
	}
}
