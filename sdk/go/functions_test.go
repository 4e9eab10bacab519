package dalang

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// running is a chain that takes and gives one column of integers.
type running struct {
	chain
	t       *testing.T
	results []int
}

func start(t *testing.T, broadcasts int, functions ...Function) *running {
	t.Helper()
	r := &running{t: t, chain: chain{input: integers(t, 0).schema}}
	for _, function := range functions {
		l, err := function.start(call{Broadcasts: broadcasts}, r.output())
		if err != nil {
			t.Fatal(err)
		}
		r.links = append(r.links, l)
	}
	return r
}

func integers(t *testing.T, values ...int) table {
	batch, err := written(values...)
	if err != nil {
		t.Fatal(err)
	}
	return table{batch.Schema(), []arrow.RecordBatch{batch}}
}

func (r *running) keep(batch arrow.RecordBatch) error {
	rows, err := read[int](batch)
	r.results = append(r.results, rows...)
	return err
}

func (r *running) pass(values ...int) error {
	_, err := r.call(integers(r.t, values...).batches, r.keep)
	return err
}

type indexed struct {
	Rows     Broadcast[int]
	total    int
	prepared int
}

func (i *indexed) Prepare() error {
	i.total, i.prepared = 0, i.prepared+1
	for _, row := range i.Rows {
		i.total += row
	}
	return nil
}

func TestPrepareRunsOnceForEachBroadcast(t *testing.T) {
	r := start(t, 1, MapWith(func(_ int, args *indexed) (int, error) { return 100*args.prepared + args.total, nil }))
	fails(t, r.pass(0), "usage", "broadcasts")
	for _, rows := range [][]int{{1, 2}, {5}} {
		if err := errors.Join(r.links[0].arguments.setBroadcast(0, integers(t, rows...)), r.pass(0), r.pass(0)); err != nil {
			t.Fatal(err)
		}
	}
	if want := []int{103, 103, 205, 205}; !slices.Equal(r.results, want) {
		t.Errorf("got %v, want %v", r.results, want)
	}
}

func TestArguments(t *testing.T) {
	type arguments struct {
		Since  time.Time
		Rate   *big.Rat
		Limit  float64
		Name   string
		Small  []*int8
		Absent *int
	}
	bind := func(text string) (args arguments, err error) {
		var c call
		if err := json.Unmarshal([]byte(text), &c.Arguments); err != nil {
			t.Fatal(err)
		}
		_, err = bindArguments(reflect.ValueOf(&args).Elem(), c)
		return args, err
	}
	const given = `{"since": {"type": "DATE", "text": "2024-02-29"}, "rate": 0.1, "limit": {"double": "Infinity"},
		"name": {"bytes": "ff"}, "small": [null, 127]}`
	got, err := bind(given)
	want := arguments{time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC), big.NewRat(1, 10), math.Inf(1), "\xff", []*int8{nil, new(int8(127))}, nil}
	if err != nil || got.Rate.Cmp(want.Rate) != 0 {
		t.Fatalf("got %v and %v", got, err)
	}
	if got.Rate = want.Rate; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	_, err = bind(strings.Replace(given, "127", "128", 1))
	fails(t, err, "usage", `"small" is [null, 128]`)
	_, err = bind(strings.Replace(given, "02-29", "02-30", 1))
	fails(t, err, "usage", `"since"`)
}

func TestALaterFailureStopsAnEndlessFunctionAndIsNotItsFault(t *testing.T) {
	endless := FlatMap(func(n int, emit func(int)) error {
		defer func() { _ = recover() }()
		for {
			emit(n)
		}
	})
	err := start(t, 0, endless, Map(func(int) (int, error) { return 0, errors.New("no") })).pass(1)
	fails(t, err, "function", "no")
	if failed := err.(*failure); *failed.Function != 1 || !strings.Contains(failed.Trace, "functions_test.go") {
		t.Errorf("got function %d and the trace %s", *failed.Function, failed.Trace)
	}
}

func TestAReductionGivesEarlyRatherThanGrow(t *testing.T) {
	r := start(t, 0, Reduce(func(n int) int { return n }, func(a, _ int) (int, error) { return a, nil }))
	keys := make([]int, mostKeys)
	for i := range keys {
		keys[i] = i
	}
	if err := r.pass(keys[:mostKeys/2]...); err != nil || len(r.results) != 0 {
		t.Fatalf("got %d rows and %v", len(r.results), err)
	}
	if err := r.pass(keys[mostKeys/2:]...); err != nil || !slices.Equal(r.results, keys) {
		t.Errorf("got %d rows and %v", len(r.results), err)
	}
}

func TestABatchMustHaveItsDeclaredTypes(t *testing.T) {
	r := start(t, 0, MapBatches(nil, func(arrow.RecordBatch) (arrow.RecordBatch, error) { return written("text") }))
	fails(t, r.pass(1), "data", "it gave (value VARCHAR), and declared (value BIGINT)")
}

func TestTakeFromASlice(t *testing.T) {
	type row struct {
		N     *int
		Names []string
		Pair  [2]bool
	}
	rows := []row{{}, {new(1), []string{"a"}, [2]bool{}}, {nil, []string{}, [2]bool{true}}, {new(3), []string{"b", ""}, [2]bool{1: true}}}
	batch, _ := written(rows...)
	got, err := read[row](takeRows(batch.NewSlice(1, 4), []int{1, 2}))
	if err != nil || !reflect.DeepEqual(got, rows[2:]) {
		t.Errorf("got %v and %v", got, err)
	}
}
