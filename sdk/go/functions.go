package dalang

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
)

// mostKeys bounds a reduction's memory. Past it, the totals so far go out.
const mostKeys = 1 << 19

// Function is something that a plan can call. [Map] and its kin make one.
//
// An error or a panic in its code fails the job. It may be called again or not at all for a row, and in any of several
// processes. Each constructor has a form that ends in With, whose function also takes arguments: see [Broadcast].
type Function struct {
	start func(c call, input *arrow.Schema) (*link, error)
}

// none is the arguments of a function that has no With.
type none struct{}

// define makes a Function whose links each have their own Args.
func define[Args any](start func(input *arrow.Schema, args *Args) (*link, error)) Function {
	return Function{func(c call, input *arrow.Schema) (*link, error) {
		args := new(Args)
		bound, err := bindArguments(reflect.ValueOf(args).Elem(), c)
		if err != nil {
			return nil, err
		}
		l, err := start(input, args)
		if err == nil {
			l.arguments = bound
		}
		return l, err
	}}
}

// Map gives one row for each row.
func Map[In, Out any](f func(In) (Out, error)) Function {
	return mapping(f, func(row In, _ *none) (Out, error) { return f(row) })
}

// MapWith is [Map] with arguments.
func MapWith[In, Out, Args any](f func(In, *Args) (Out, error)) Function { return mapping(f, f) }

// In these, origin is the user's own function, for traces.
func mapping[In, Out, Args any](origin any, f func(In, *Args) (Out, error)) Function {
	return flatMapping(origin, func(row In, args *Args, emit func(Out)) error {
		result, err := f(row, args)
		if err == nil {
			emit(result)
		}
		return err
	})
}

// FlatMap gives the rows that f emits, which it must do before it returns, and on the goroutine that called it.
func FlatMap[In, Out any](f func(row In, emit func(Out)) error) Function {
	return flatMapping(f, func(row In, _ *none, emit func(Out)) error { return f(row, emit) })
}

// FlatMapWith is [FlatMap] with arguments.
func FlatMapWith[In, Out, Args any](f func(row In, args *Args, emit func(Out)) error) Function {
	return flatMapping(f, f)
}

func flatMapping[In, Out, Args any](origin any, f func(In, *Args, func(Out)) error) Function {
	return define(func(input *arrow.Schema, args *Args) (*link, error) {
		reader, err := newRowReader(input, reflect.TypeFor[In]())
		if err != nil {
			return nil, err
		}
		writer, err := newRowWriter[Out]()
		if err != nil {
			return nil, err
		}
		return &link{output: writer.schema, call: func(batch arrow.RecordBatch, give receiver) error {
			var failed error
			emit := func(row Out) {
				if failed == nil {
					failed = writer.add(row, give)
				}
				if failed != nil {
					// Nothing else can stop f. If it recovers, the failure is still kept.
					panic(guarded(func() error { return failed }))
				}
			}
			err := eachRow(reader, batch, func(row In) error { return returnedBy(origin, f(row, args, emit)) })
			if failed != nil {
				return failed
			}
			if err != nil {
				return err
			}
			return writer.finish(give)
		}}, nil
	})
}

// Filter keeps the rows for which f is true, with all their columns, also those that In does not name.
func Filter[In any](f func(In) (bool, error)) Function {
	return filtering(f, func(row In, _ *none) (bool, error) { return f(row) })
}

// FilterWith is [Filter] with arguments.
func FilterWith[In, Args any](f func(In, *Args) (bool, error)) Function { return filtering(f, f) }

func filtering[In, Args any](origin any, f func(In, *Args) (bool, error)) Function {
	return define(func(input *arrow.Schema, args *Args) (*link, error) {
		reader, err := newRowReader(input, reflect.TypeFor[In]())
		if err != nil {
			return nil, err
		}
		var kept []int
		return &link{output: input, call: func(batch arrow.RecordBatch, give receiver) error {
			kept = kept[:0]
			position := 0
			err := eachRow(reader, batch, func(row In) error {
				keeps, err := f(row, args)
				if keeps {
					kept = append(kept, position)
				}
				position++
				return returnedBy(origin, err)
			})
			if err != nil {
				return err
			}
			return give(takeRows(batch, kept))
		}}, nil
	})
}

// Reduce combines the rows that have equal keys, in any order. It is partial: each worker gives a key's total at least
// once, so an aggregate must follow. Its operator in a plan needs `holds_rows`.
func Reduce[Row any, Key comparable](key func(Row) Key, combine func(a, b Row) (Row, error)) Function {
	return reducing(combine, key, func(a, b Row, _ *none) (Row, error) { return combine(a, b) })
}

// ReduceWith is [Reduce] with arguments.
func ReduceWith[Row any, Key comparable, Args any](key func(Row) Key, combine func(a, b Row, args *Args) (Row, error)) Function {
	return reducing(combine, key, combine)
}

func reducing[Row any, Key comparable, Args any](origin any, key func(Row) Key, combine func(Row, Row, *Args) (Row, error)) Function {
	return define(func(input *arrow.Schema, args *Args) (*link, error) {
		reader, err := newRowReader(input, reflect.TypeFor[Row]())
		if err != nil {
			return nil, err
		}
		writer, err := newRowWriter[Row]()
		if err != nil {
			return nil, err
		}
		var totals []Row
		places := map[Key]int{}
		add := func(row Row) (err error) {
			k := key(row)
			if place, seen := places[k]; seen {
				totals[place], err = combine(totals[place], row, args)
				return returnedBy(origin, err)
			}
			places[k] = len(totals)
			totals = append(totals, row)
			return nil
		}
		flush := func(give receiver) error {
			for _, total := range totals {
				if err := writer.add(total, give); err != nil {
					return err
				}
			}
			totals, places = nil, map[Key]int{}
			return writer.finish(give)
		}
		return &link{output: writer.schema, flush: flush, call: func(batch arrow.RecordBatch, give receiver) error {
			if err := eachRow(reader, batch, add); err != nil || len(totals) < mostKeys {
				return err
			}
			return flush(give)
		}}, nil
	})
}

// MapBatches gives a batch of any length, or nil, for each batch. schema gives the result's from the input's, and nil
// stands for the same. Batches are in Go's memory, and need not be retained or released.
func MapBatches(schema func(input *arrow.Schema) (*arrow.Schema, error), f func(arrow.RecordBatch) (arrow.RecordBatch, error)) Function {
	var describe func(*arrow.Schema, *none) (*arrow.Schema, error)
	if schema != nil {
		describe = func(input *arrow.Schema, _ *none) (*arrow.Schema, error) { return schema(input) }
	}
	return batching(f, describe, func(batch arrow.RecordBatch, _ *none) (arrow.RecordBatch, error) { return f(batch) })
}

// MapBatchesWith is [MapBatches] with arguments. schema sees no rows of broadcasts, and comes before Prepare.
func MapBatchesWith[Args any](schema func(input *arrow.Schema, args *Args) (*arrow.Schema, error), f func(arrow.RecordBatch, *Args) (arrow.RecordBatch, error)) Function {
	return batching(f, schema, f)
}

func batching[Args any](origin any, schema func(*arrow.Schema, *Args) (*arrow.Schema, error), f func(arrow.RecordBatch, *Args) (arrow.RecordBatch, error)) Function {
	return define(func(input *arrow.Schema, args *Args) (*link, error) {
		output := input
		if schema != nil {
			var err error
			if output, err = schema(input, args); err != nil {
				return nil, usageErrorf("%v", err)
			}
		}
		return &link{output: output, call: func(batch arrow.RecordBatch, give receiver) error {
			result, err := f(batch, args)
			if err != nil || result == nil {
				return returnedBy(origin, err)
			}
			if !sameTypes(result.Schema(), output) {
				return dataErrorf("it gave %s, and declared %s", spell(result.Schema()), spell(output))
			}
			return give(result)
		}}, nil
	})
}
