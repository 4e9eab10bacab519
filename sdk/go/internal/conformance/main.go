// The Go worker that tests/workers runs. The workers of the other languages have the same functions.
package main

import (
	"errors"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	dalang "dalang/sdk/go"
)

type Point struct {
	X   float64
	Tag *string
}

// Common has the types that every language has.
type Common struct {
	Flag   *bool
	I8     *int8
	I16    *int16
	I32    *int32
	I64    *int64
	U8     *uint8
	U16    *uint16
	U32    *uint32
	U64    *uint64
	F32    *float32
	F64    *float64
	Text   *string
	Day    *time.Time `dalang:",DATE"`
	Moment *time.Time
	Items  *[]*int32
	Pair   *[2]int64
	Point  *Point
	Points *[]Point
}

type Further struct {
	Price   *big.Rat `dalang:",DECIMAL(12,2)"`
	Wide    *big.Rat `dalang:",DECIMAL(38,10)"`
	Huge    *big.Int
	Data    *[]byte
	Clock   *time.Duration `dalang:",TIME"`
	Seconds *time.Time     `dalang:",TIMESTAMP_S"`
	Millis  *time.Time     `dalang:",TIMESTAMP_MS"`
	Nanos   *time.Time     `dalang:",TIMESTAMP_NS"`
	Instant *time.Time     `dalang:",TIMESTAMPTZ"`
	Span    *dalang.Interval
	Counts  *map[string]*int64
}

type Total struct {
	First  string
	Second int64
}

type Given struct {
	Text    string
	Numbers []int64
	Ratio   float64
	Flag    *bool
}

func same[T any](row T) (T, error) { return row, nil }

func misbehave(n int64, args *struct{ How string }) (int64, error) {
	if n != 3 {
		return n, nil
	}
	switch args.How {
	case "fail":
		return 0, errors.New("three is not allowed")
	case "rant":
		return 0, errors.New(strings.Repeat("x", 1<<20))
	case "panic":
		var none []int64
		return none[n], nil
	case "print":
		fmt.Println("chatter")
	case "crash":
		syscall.Kill(os.Getpid(), syscall.SIGKILL)
		time.Sleep(time.Hour)
	case "hang":
		fmt.Println("hanging", os.Getpid())
		for {
		}
	case "spawn":
		return n, exec.Command("sh", "-c", `test -z "$DALANG_WORKER" -a ! -p /dev/fd/3 -a ! -p /dev/fd/4`).Run()
	}
	return n, nil
}

func main() {
	dalang.Serve(dalang.Functions{
		"echo":    dalang.MapBatches(nil, same[arrow.RecordBatch]),
		"common":  dalang.Map(same[Common]),
		"further": dalang.Map(same[Further]),
		"square":  dalang.Map(func(n int64) (int64, error) { return n * n, nil }),
		"even":    dalang.Filter(func(row struct{ N int32 }) (bool, error) { return row.N%2 == 0, nil }),
		"repeat": dalang.FlatMap(func(n int64, emit func(int64)) error {
			for range n {
				emit(n)
			}
			return nil
		}),
		"shift": dalang.MapWith(func(n int64, args *struct{ Up, Down dalang.Broadcast[int64] }) (int64, error) {
			for _, step := range args.Up {
				n += step
			}
			for _, step := range args.Down {
				n -= step
			}
			return n, nil
		}),
		"given": dalang.MapWith(func(_ int64, args *Given) (Given, error) { return *args, nil }),
		"totals": dalang.Reduce(
			func(row Total) string { return row.First },
			func(a, b Total) (Total, error) { return Total{a.First, a.Second + b.Second}, nil }),
		"bad_text":  dalang.Map(func(int64) (string, error) { return "\xff", nil }),
		"misbehave": dalang.MapWith(misbehave),
	})
}
