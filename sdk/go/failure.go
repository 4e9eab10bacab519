package dalang

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
)

// failure is what an `error` reply says.
type failure struct {
	Kind     string `json:"kind"`
	Message  string `json:"message"`
	Function *int   `json:"function,omitempty"`
	Trace    string `json:"trace,omitempty"`
}

func (f *failure) Error() string { return f.Message }

// abridged lets an error that quotes a value of any size fit in a head.
func abridged(text string) string {
	const mostBytes = 64 << 10
	if len(text) <= mostBytes {
		return text
	}
	return text[:mostBytes] + "..."
}

func usageErrorf(format string, values ...any) error {
	return &failure{Kind: "usage", Message: fmt.Sprintf(format, values...)}
}

func dataErrorf(format string, values ...any) error {
	return &failure{Kind: "data", Message: fmt.Sprintf(format, values...)}
}

// returnedBy makes a failure of a user's error. An error has no stack, so the trace is the function that returned it.
func returnedBy(function any, err error) error {
	if err == nil {
		return nil
	}
	code := runtime.FuncForPC(reflect.ValueOf(function).Pointer())
	file, line := code.FileLine(code.Entry())
	trace := fmt.Sprintf("%T returned by %s\n\t%s:%d\n", err, code.Name(), file, line)
	// Some libraries' errors print a stack in this form.
	if detail := fmt.Sprintf("%+v", err); detail != err.Error() {
		trace += detail + "\n"
	}
	return &failure{Kind: "function", Message: err.Error(), Trace: trace}
}

// panicStack is the stack of the panic that is being recovered, without the frames of the runtime and of this package.
func panicStack() string {
	_, self, _, _ := runtime.Caller(0)
	var counters [64]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters[:])])
	var stack strings.Builder
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if path.Dir(frame.File) != path.Dir(self) && !strings.HasPrefix(frame.Function, "runtime.") {
			fmt.Fprintf(&stack, "%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
		}
	}
	return stack.String()
}

// guarded runs work, and returns its error or its panic as a failure.
func guarded(work func() error) (failed *failure) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *failure:
			failed = cause
		default:
			failed = &failure{Kind: "function", Message: fmt.Sprint("panic: ", cause), Trace: panicStack()}
		}
	}()
	switch err := work().(type) {
	case nil:
		return nil
	case *failure:
		return err
	default:
		return &failure{Kind: "usage", Message: err.Error()}
	}
}

// blamed is guarded for the function at that position of a chain. A later function's failure stays that one's.
func blamed(position int, work func() error) error {
	failed := guarded(work)
	if failed == nil {
		return nil
	}
	if failed.Function == nil {
		failed.Function = &position
	}
	return failed
}
